//! Enough of GitHub's API for `gh pr`, on loopback. To git it is a remote that wants a password.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::Work;

const URL: &str = "http://github.localhost/acme/shop/pull/7";

type Created = Arc<Mutex<Vec<Value>>>;

/// It stops when it is dropped.
pub struct Forge {
    pub address: SocketAddr,
    created: Created,
    _executor: tokio::runtime::Runtime,
}

impl Forge {
    pub fn start() -> Self {
        let executor = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let listener = executor.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (address, created) = (listener.local_addr().unwrap(), Created::default());
        let challenge =
            async || (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=\"test\"")]);
        let routes = Router::new()
            .route("/graphql", post(answer))
            .fallback(challenge)
            .with_state(created.clone());
        executor.spawn(async { axum::serve(listener, routes).await });
        Self { address, created, _executor: executor }
    }

    /// Makes `origin` look like GitHub's to gh, while pushes still go to the folder.
    pub fn adopt(&self, work: &Work) {
        work.sh("git remote set-url origin http://github.localhost/acme/shop.git
                 git remote set-url --push origin ~/origin");
    }

    /// The token is first. For this host gh speaks plain HTTP, and both proxies lead here.
    pub fn variables(&self) -> [(&'static str, String); 4] {
        let proxy = format!("http://{}", self.address);
        [
            ("GH_TOKEN", "dummy".into()),
            ("GH_HOST", "github.localhost".into()),
            ("http_proxy", proxy.clone()),
            ("https_proxy", proxy),
        ]
    }

    /// The input of each pull request that was opened.
    pub fn created(&self) -> Vec<Value> {
        self.created.lock().unwrap().clone()
    }
}

async fn answer(
    State(created): State<Created>,
    headers: HeaderMap,
    Json(request): Json<Value>,
) -> Result<Json<Value>, StatusCode> {
    headers
        .get("authorization")
        .filter(|token| *token == "token dummy")
        .ok_or(StatusCode::UNAUTHORIZED)?;
    let (query, mut created) = (request["query"].as_str().unwrap(), created.lock().unwrap());
    let repository = json!({
        "id": "R1", "name": "shop", "owner": { "login": "acme" },
        "viewerPermission": "WRITE", "defaultBranchRef": { "name": "main" },
    });
    let data = if query.contains("createPullRequest") {
        created.push(request["variables"]["input"].clone());
        json!({ "createPullRequest": { "pullRequest": { "id": "P7", "url": URL } } })
    } else if query.contains("pullRequests(") {
        let nodes: Vec<Value> = created.iter().map(pull_request).collect();
        json!({ "repository": { "pullRequests": { "nodes": nodes }, "defaultBranchRef": { "name": "main" } } })
    } else if query.contains("repo_000") {
        json!({ "viewer": { "login": "test" }, "repo_000": repository })
    } else {
        json!({ "repository": repository })
    };
    Ok(Json(json!({ "data": data })))
}

fn pull_request(input: &Value) -> Value {
    let run = |name, status, conclusion| json!({ "__typename": "CheckRun", "name": name, "status": status, "conclusion": conclusion });
    let checks = json!([
        run("build", "COMPLETED", Some("SUCCESS")),
        run("lint", "COMPLETED", Some("FAILURE")),
        run("tests", "IN_PROGRESS", None),
        { "__typename": "StatusContext", "context": "deploy", "state": "PENDING" },
    ]);
    json!({
        "id": "P7", "number": 7, "url": URL, "state": "OPEN", "reviewDecision": "REVIEW_REQUIRED",
        "title": input["title"], "isDraft": input["draft"],
        "baseRefName": input["baseRefName"], "headRefName": input["headRefName"],
        "statusCheckRollup": { "nodes": [{ "commit": { "statusCheckRollup": { "contexts": { "nodes": checks } } } }] },
    })
}
