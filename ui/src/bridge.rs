//! Joins tokio, where calls to the runtime run, to the window's thread, where signals live.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, Mutex, PoisonError};

use floem::ext_event::register_ext_trigger;
use floem::reactive::{ReadSignal, Scope, SignalUpdate, untrack, with_scope};
use futures_util::{Stream, StreamExt, stream};
use lumbridge_client::Client;
use tokio::runtime::{EnterGuard, Handle};
use tokio::sync::watch;
use tokio::task::AbortHandle;

/// The future of one call to the runtime, as in `call!(app, tasks.rename, request)`.
macro_rules! call {
    ($app:expr, $service:ident.$method:ident, $request:expr) => {{
        let (client, request) = ($app.bridge.client(), $request);
        async move {
            client.call(request, async |api, request| api.$service().$method(request).await).await
        }
    }};
}
pub(crate) use call;

/// Cheap to clone. Its methods are for the window's thread, and none of them blocks.
#[derive(Clone)]
pub struct Bridge {
    tokio: Handle,
    client: Client,
}

struct AbortOnDrop(AbortHandle);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// For a question that may be asked again before it is answered: only the last answer counts.
#[derive(Clone, Copy)]
pub struct Latest(Scope);

impl Latest {
    pub fn new() -> Self {
        Self(Scope::current().create_child())
    }

    /// Cancels what was run in its scope so far, and returns that scope for the next calls.
    pub fn renew(self) -> Scope {
        self.0.dispose();
        self.0
    }
}

impl Bridge {
    pub fn new(tokio: Handle, client: Client) -> Self {
        Self { tokio, client }
    }

    pub fn client(&self) -> Client {
        self.client.clone()
    }

    /// Its calls go to the host with this id. With none, each finds its own.
    pub fn on(&self, host_id: &str) -> Self {
        Self { tokio: self.tokio.clone(), client: self.client.on(host_id) }
    }

    /// For constructors that spawn tasks, such as `Attachment::open`.
    pub fn enter(&self) -> EnterGuard<'_> {
        self.tokio.enter()
    }

    /// Runs `work` to its end, whatever becomes of the view that began it.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tokio.spawn(work);
    }

    /// Runs `work`, then `done` on the window's thread. Disposing of `scope` cancels both.
    pub fn run<T: Send + 'static>(
        &self,
        scope: Scope,
        work: impl Future<Output = T> + Send + 'static,
        done: impl FnOnce(T) + 'static,
    ) {
        let waiting = scope.create_child();
        let done = Cell::new(Some(done));
        self.follow(waiting, stream::once(work), move |value| {
            waiting.dispose();
            if let Some(done) = done.take() {
                with_scope(scope, || done(value));
            }
        });
    }

    /// Calls `each` on the window's thread with the latest item, until `scope` is disposed of.
    /// Items that come faster than the window takes them replace one another.
    pub fn follow<T: Send + 'static>(
        &self,
        scope: Scope,
        items: impl Stream<Item = T> + Send + 'static,
        each: impl FnMut(T) + 'static,
    ) {
        let trigger = scope.create_trigger();
        let slot = Arc::new(Mutex::new(None));
        let filled = slot.clone();
        let task = self.tokio.spawn(async move {
            let mut items = std::pin::pin!(items);
            while let Some(item) = items.next().await {
                let waiting = filled.lock().unwrap_or_else(PoisonError::into_inner).replace(item);
                if waiting.is_none() {
                    register_ext_trigger(trigger);
                }
            }
        });
        let task = AbortOnDrop(task.abort_handle());
        let each = RefCell::new(each);
        scope.create_effect(move |ran: Option<()>| {
            // The effect owns the task, so the task ends with the scope.
            let _ = &task;
            trigger.track();
            // The first run only subscribes: `each` never runs inside the caller.
            let item =
                ran.and_then(|()| slot.lock().unwrap_or_else(PoisonError::into_inner).take());
            if let Some(item) = item {
                // What `each` creates must outlive this run of the effect.
                untrack(|| with_scope(scope, || each.borrow_mut()(item)));
            }
        });
    }

    /// A signal that holds the channel's latest value.
    pub fn watch<T: Clone + Send + Sync + 'static>(
        &self,
        scope: Scope,
        mut receiver: watch::Receiver<T>,
    ) -> ReadSignal<T> {
        let (read, write) = scope.create_signal(receiver.borrow_and_update().clone());
        self.follow(scope, changes(receiver), move |value| write.set(value));
        read
    }
}

/// Each value that the receiver has not seen yet.
pub fn changes<T: Clone + Send + Sync>(receiver: watch::Receiver<T>) -> impl Stream<Item = T> {
    stream::unfold(receiver, async |mut receiver| {
        receiver.changed().await.ok()?;
        let value = receiver.borrow_and_update().clone();
        Some((value, receiver))
    })
}
