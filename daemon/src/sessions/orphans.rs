//! Sessions that are on disk but not in the database, as after it was lost or set aside.

use std::collections::HashSet;

use lumbridge_core::{HostId, SessionId};
use lumbridge_home::Home;
use lumbridge_journal::Recorder;

use super::record::{Record, State};

/// Records for them, as running: adoption then finds each one's keeper, or finds it lost.
pub fn find(home: &Home, host_id: &HostId, known: &[Record]) -> Vec<Record> {
    let known: HashSet<&str> = known.iter().map(|record| record.id.as_str()).collect();
    let entries = std::fs::read_dir(home.sessions()).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let ids = names.filter(|name| !known.contains(name.as_str())).map(SessionId::stored);
    let orphan = |id: SessionId| {
        let folder = home.session(&id);
        lumbridge_journal::segments(&folder).ok().filter(|segments| !segments.is_empty())?;
        let silent = Recorder::recover(folder).ok()?.terminal().sequence() == 0;
        Some(Record {
            // All that is left of a creation that crashed before it was committed.
            removing: silent && !home.keeper_lock(&id).exists(),
            id: id.to_string(),
            host_id: host_id.to_string(),
            name: "recovered".to_owned(),
            state: State::Running,
            run: 1,
            created_at: crate::clock::now(),
            ..Record::default()
        })
    };
    ids.filter_map(orphan).collect()
}
