//! Reads and changes the layout.

use futures_util::{Stream, StreamExt};
use lumbridge_api::v1;
use lumbridge_api::v1::layouts_client::LayoutsClient;
use lumbridge_core::Problem;
use lumbridge_layout::{Layout, Plan};

use crate::{Client, Connection, Transport, watch};

impl Connection {
    pub fn layouts(&self) -> LayoutsClient<Transport> {
        LayoutsClient::new(self.transport())
    }
}

/// A layout, and how many changes led to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Revised {
    pub revision: u64,
    pub layout: Layout,
}

impl TryFrom<v1::Layout> for Revised {
    type Error = Problem;

    fn try_from(layout: v1::Layout) -> Result<Self, Problem> {
        Ok(Self { revision: layout.revision, layout: layout.try_into()? })
    }
}

pub async fn get(client: &Client) -> Result<Revised, Problem> {
    let request = v1::GetLayoutRequest {};
    client.call(request, async |api, request| api.layouts().get(request).await).await?.try_into()
}

/// The layout each time that it changes, across restarts of the runtime.
pub fn follow(client: Client) -> impl Stream<Item = Result<Revised, Problem>> {
    let layouts = watch::follow(client, |connection| async move {
        connection.layouts().watch(v1::WatchLayoutRequest {}).await
    });
    layouts.map(|layout| layout?.try_into())
}

/// Returns the first revision that shows the plan.
pub async fn apply(client: &Client, request_id: String, plan: Plan) -> Result<u64, Problem> {
    let request =
        v1::ApplyLayoutRequest { request_id, commands: plan.into_iter().map(Into::into).collect() };
    let call = |api: Connection, request| async move { api.layouts().apply(request).await };
    Ok(client.call(request, call).await?.revision)
}
