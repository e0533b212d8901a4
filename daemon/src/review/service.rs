//! The Reviews service.

use lumbridge_api::v1;
use lumbridge_core::Problem;
use tonic::Request;

use super::reviews::{Checkout, require_head};
use super::{Reviews, commit, pull_request, remote, stage};
use crate::rpc::{Replies, Reply, open, replies, reply};
use crate::store::Receipt;

/// Runs a mutation once. The caller's variables are no part of what makes a request the same.
macro_rules! once {
    ($own:ident, $request:ident, |$reviews:ident, $checkout:ident, $receipt:ident| $work:expr) => {{
        let ((caller, mut $request), $reviews) = (open($request)?, $own.clone());
        let caller_env = std::mem::take(&mut $request.caller_env);
        let identity = $request.clone();
        let work = move |$receipt: Receipt| async move {
            let $checkout = $reviews.checkout(&caller, &$request.task, &caller_env).await?;
            $work
        };
        reply($own.store.once(&identity.request_id, &identity, work).await)
    }};
}

impl Reviews {
    /// For a change in git that is harmless to ask for again.
    async fn in_git<Response: prost::Message + 'static>(
        &self,
        checkout: Checkout,
        receipt: Receipt,
        work: impl FnOnce(&Checkout) -> Result<Response, Problem> + Send + 'static,
    ) -> Result<Response, Problem> {
        let response = self.exclusively(&checkout.task, checkout.run(work)).await?;
        Ok(self.store.record_after(&receipt, response).await)
    }
}

#[tonic::async_trait]
impl v1::reviews_server::Reviews for Reviews {
    type WatchStream = Replies<v1::Review>;

    async fn get(&self, request: Request<v1::GetReviewRequest>) -> Reply<v1::Review> {
        let (caller, request) = open(request)?;
        reply(self.review(&caller, &request).await)
    }

    async fn watch(&self, request: Request<v1::GetReviewRequest>) -> Reply<Self::WatchStream> {
        let (caller, request) = open(request)?;
        replies(self.clone().follow(caller, request))
    }

    async fn mark_viewed(
        &self,
        request: Request<v1::MarkViewedRequest>,
    ) -> Reply<v1::MarkViewedResponse> {
        once!(self, request, |reviews, checkout, receipt| reviews
            .mark(checkout, request, receipt)
            .await)
    }

    async fn stage(
        &self,
        request: Request<v1::StageChangesRequest>,
    ) -> Reply<v1::StageChangesResponse> {
        once!(self, request, |reviews, checkout, receipt| {
            let work = move |checkout: &Checkout| {
                let changes = checkout.changes_in(request.scope(), &request.changes)?;
                stage::stage(&changes, &request.changes, request.staged)?;
                Ok(v1::StageChangesResponse {})
            };
            reviews.in_git(checkout, receipt, work).await
        })
    }

    async fn discard(
        &self,
        request: Request<v1::DiscardChangesRequest>,
    ) -> Reply<v1::ReviewDiscard> {
        once!(self, request, |reviews, checkout, receipt| {
            let work = reviews.discard_changes(&checkout, request, receipt);
            reviews.exclusively(&checkout.task, work).await
        })
    }

    async fn undo_discard(
        &self,
        request: Request<v1::UndoDiscardRequest>,
    ) -> Reply<v1::ReviewDiscard> {
        once!(self, request, |reviews, checkout, receipt| {
            let work = reviews.bring_back(&checkout, &request.discard, receipt);
            reviews.exclusively(&checkout.task, work).await
        })
    }

    async fn commit(
        &self,
        request: Request<v1::CommitChangesRequest>,
    ) -> Reply<v1::CommitChangesResponse> {
        once!(self, request, |reviews, checkout, receipt| {
            let token = hex::encode(&receipt.fingerprint()[..8]);
            let work = move |checkout: &Checkout| {
                checkout.require_own_branch()?;
                commit::commit(&checkout.git, &request, &token)
            };
            reviews.in_git(checkout, receipt, work).await
        })
    }

    async fn update(
        &self,
        request: Request<v1::UpdateFromBaseRequest>,
    ) -> Reply<v1::UpdateFromBaseResponse> {
        once!(self, request, |reviews, checkout, receipt| {
            let work = |checkout: &Checkout| {
                checkout.require_own_branch()?;
                remote::update(&checkout.git, &checkout.task.base_ref)
            };
            reviews.in_git(checkout, receipt, work).await
        })
    }

    async fn push(&self, request: Request<v1::PushBranchRequest>) -> Reply<v1::PushBranchResponse> {
        once!(self, request, |reviews, checkout, receipt| {
            let work = move |checkout: &Checkout| {
                require_head(&checkout.git, &request.expected_head)?;
                remote::push(checkout, request.force)
            };
            reviews.in_git(checkout, receipt, work).await
        })
    }

    async fn open_pull_request(
        &self,
        request: Request<v1::OpenPullRequestRequest>,
    ) -> Reply<v1::PullRequest> {
        once!(self, request, |reviews, checkout, receipt| {
            let task = checkout.task.clone();
            let work = move |checkout: &Checkout| pull_request::open(checkout, &request);
            let opened = reviews.in_git(checkout, receipt, work).await?;
            reviews.remember(&task, Some(&opened)).await;
            Ok(opened)
        })
    }

    async fn get_pull_request(
        &self,
        request: Request<v1::GetPullRequestRequest>,
    ) -> Reply<v1::PullRequest> {
        let (caller, request) = open(request)?;
        let find = async {
            let checkout = self.checkout(&caller, &request.task, &request.caller_env).await?;
            let found = checkout.run(pull_request::find).await?;
            let found = found.map(|(found, _)| found);
            self.remember(&checkout.task, found.as_ref()).await;
            found.ok_or_else(|| {
                Problem::not_found(format!("task \"{}\" has no pull request", checkout.task.name))
                    .hint("open one with `lumbridge task pr TASK`")
            })
        };
        reply(find.await)
    }

    async fn add_comment(
        &self,
        request: Request<v1::AddReviewCommentRequest>,
    ) -> Reply<v1::ReviewComment> {
        once!(self, request, |reviews, checkout, receipt| reviews
            .add(checkout, request, receipt)
            .await)
    }

    async fn change_comment(
        &self,
        request: Request<v1::ChangeReviewCommentRequest>,
    ) -> Reply<v1::ChangeReviewCommentResponse> {
        let (request, reviews) = (request.into_inner(), self.clone());
        let identity = request.clone();
        let work = |receipt| reviews.change(request, receipt);
        reply(self.store.once(&identity.request_id, &identity, work).await)
    }

    async fn send_comments(
        &self,
        request: Request<v1::SendReviewCommentsRequest>,
    ) -> Reply<v1::SendReviewCommentsResponse> {
        once!(self, request, |reviews, checkout, receipt| {
            reviews.exclusively(&checkout.task, reviews.send(&checkout, request, receipt)).await
        })
    }
}
