//! Counts a search's matches in all of the history.

use lumbridge_api::v1;
use lumbridge_client::Client;
use regex::Regex;

/// Counting stops here, so that one letter does not read a million lines.
const MOST: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count(usize);

impl std::fmt::Display for Count {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 {
            1 => write!(formatter, "1 match"),
            count @ ..MOST => write!(formatter, "{count} matches"),
            _ => write!(formatter, "{}+ matches", MOST - 1),
        }
    }
}

/// `None` for no match or a failure, which the search itself reports.
pub async fn matches(client: Client, session: String, regex: Regex) -> Option<Count> {
    let request = v1::SearchRequest { session, pattern: regex.as_str().into() };
    let opened = client.call(request, async |api, request| api.sessions().search(request).await);
    let (mut lines, mut count) = (opened.await.ok()?, 0);
    while count < MOST
        && let Some(found) = lines.message().await.ok()?
    {
        let all = found.matches.iter().flat_map(|line| regex.find_iter(&line.text));
        count += all.filter(|found| !found.is_empty()).take(MOST).count();
    }
    (count > 0).then_some(Count(count))
}
