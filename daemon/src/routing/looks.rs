//! Tells an agent's own host that it is in view, as well as this one.

use futures_util::StreamExt;
use http::Response;
use lumbridge_api::v1;
use lumbridge_core::Problem;
use tokio_util::task::AbortOnDropHandle;
use tonic::body::Body;

use super::Router;
use super::layer::{Among, Here};
use super::wire::{self, Messages};

impl Router {
    pub(super) async fn look(
        self,
        among: Among,
        here: Here,
        body: Body,
    ) -> Result<Response<Body>, Problem> {
        let request = Messages::of_request(body).next().await?.unwrap_or_default();
        let view: v1::InView = wire::decode(&request)?;
        let is_shown =
            |it: &&v1::Conversation| [&it.id, &it.session_id].contains(&&view.conversation_id);
        let host_id = self
            .mirror
            .conversations
            .read(|all| Some(all.filter(is_shown).last()?.host_id.clone()));
        let relay = host_id
            .filter(|_| !matches!(among, Among::Here))
            .map(|host_id| AbortOnDropHandle::new(tokio::spawn(self.relay(host_id, view))));
        let responses = here.ask(&request).await?.into_stream();
        Ok(wire::respond(responses.inspect(move |_| _ = &relay)))
    }

    async fn relay(self, host_id: String, view: v1::InView) {
        let mut links = self.hosts.links();
        loop {
            if let Some(link) = self.hosts.link(&host_id) {
                let mut waiting = v1::waiting_client::WaitingClient::new(link.channel.clone());
                let _open = waiting.look(view.clone()).await;
                link.ended.cancelled().await;
            }
            if links.changed().await.is_err() {
                return;
            }
        }
    }
}
