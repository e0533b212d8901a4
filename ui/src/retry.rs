//! Sends a request whose answer was lost again as it was, id and all, when the user repeats what
//! they did. For actions with no form; a form has `Form::request_id`.

use std::any::Any;
use std::sync::{Mutex, PoisonError};

use lumbridge_core::{Problem, ProblemKind};

/// With more, the oldest is forgotten.
const MAX_DOUBTS: usize = 256;

/// What the user did.
pub struct Deed {
    /// What it changes. A different deed on the same subject shows that the user has moved on, so
    /// that doing the first again is then no retry.
    pub subject: String,
    /// Equal for a retry.
    pub content: String,
}

/// Each with its request.
static DOUBTS: Mutex<Vec<(Deed, Box<dyn Any + Send>)>> = Mutex::new(Vec::new());

/// As `call!`, for a request with an empty `request_id`. A retry is a request that is equal to the
/// last for its subject, or with a fifth argument, one that has the same text there.
macro_rules! call_once {
    ($app:expr, $service:ident.$method:ident, $subject:expr, $request:expr $(, $content:expr)?) => {{
        let (client, mut request) = ($app.bridge.client(), $request);
        let content = None$(.or(Some($content)))?.unwrap_or_else(|| format!("{request:?}"));
        let deed = $crate::retry::Deed { subject: $subject, content };
        request.request_id = lumbridge_client::request_id();
        async move {
            let request = deed.request(request);
            let sent = request.clone();
            let result =
                client.call(sent, async |api, request| api.$service().$method(request).await).await;
            deed.settle(request, result.as_ref().err());
            result
        }
    }};
}
pub(crate) use call_once;

impl Deed {
    /// The request that is in doubt, if this is a retry of it.
    pub fn request<Request: Clone + 'static>(&self, fresh: Request) -> Request {
        let doubts = DOUBTS.lock().unwrap_or_else(PoisonError::into_inner);
        let is_same = |it: &Self| it.subject == self.subject && it.content == self.content;
        let earlier = doubts.iter().find(|(deed, _)| is_same(deed));
        earlier.and_then(|(_, request)| request.downcast_ref().cloned()).unwrap_or(fresh)
    }

    pub fn settle(self, request: impl Any + Send, failure: Option<&Problem>) {
        let kind = failure.map(|problem| problem.kind);
        // It was not sent, so nothing more is known.
        if kind == Some(ProblemKind::HostAway) {
            return;
        }
        let is_in_doubt =
            matches!(kind, Some(ProblemKind::DeliveryUnknown | ProblemKind::Unreachable));
        // One that was refused changed nothing, and so settles only itself.
        let was_refused = kind.is_some() && !is_in_doubt;
        let mut doubts = DOUBTS.lock().unwrap_or_else(PoisonError::into_inner);
        doubts.retain(|(deed, _)| {
            deed.subject != self.subject || (was_refused && deed.content != self.content)
        });
        if is_in_doubt {
            if doubts.len() == MAX_DOUBTS {
                doubts.remove(0);
            }
            doubts.push((self, Box::new(request)));
        }
    }
}

#[cfg(test)]
mod tests {
    use ProblemKind::{DeliveryUnknown, HostAway, Refused};

    use super::*;

    #[test]
    fn only_a_retry_of_what_is_in_doubt_keeps_its_request() {
        let send = |content: &str, id: u32, failure: Option<ProblemKind>| {
            let deed = Deed { subject: "files".into(), content: content.into() };
            let sent = deed.request(id);
            deed.settle(sent, failure.map(|kind| Problem::new(kind, "")).as_ref());
            sent
        };
        assert_eq!(send("undo", 1, Some(DeliveryUnknown)), 1);
        assert_eq!(send("stage", 2, Some(HostAway)), 2);
        assert_eq!(send("stage", 2, Some(Refused)), 2);
        assert_eq!(send("undo", 3, None), 1);
        assert_eq!(send("undo", 4, Some(DeliveryUnknown)), 4);
        assert_eq!(send("discard", 5, None), 5);
        assert_eq!(send("undo", 6, None), 6);
    }
}
