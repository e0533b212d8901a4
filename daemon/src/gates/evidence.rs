//! Evidence and baselines, in the data folder, where no sandboxed process reaches.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_core::text::{one_line, slug};
use lumbridge_home::{durable, private_file};

use super::Gates;
use super::record::Record;
use super::screenshot::DIFFERENCE_SUFFIX;
use crate::rpc::blocking;
use crate::store::problem;

pub(super) const MAX_FILE_BYTES: u64 = 8 << 20;
/// Of one gate's files, those past this are not kept.
const MAX_GATE_BYTES: u64 = 64 << 20;
/// Past either, the oldest verifications are forgotten.
const KEPT_BYTES: i64 = 1 << 30;
const KEPT_VERIFICATIONS: i64 = 30_000;

pub(super) fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("png") => "image/png",
        Some("json") => "application/json",
        _ => "text/plain",
    }
}

fn write_durably(folder: &Path, files: &[(String, Vec<u8>)]) -> std::io::Result<()> {
    let _ = std::fs::remove_dir_all(folder);
    durable::folder(folder)?;
    for (name, data) in files {
        let mut file = private_file(&folder.join(name))?;
        file.write_all(data)?;
        file.sync_all()?;
    }
    std::fs::File::open(folder)?.sync_all()
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut names: Vec<String> =
        entries.flat_map(|entry| entry.file_name().into_string()).collect();
    names.sort();
    names
}

pub(super) fn screenshots(record: &Record) -> impl Iterator<Item = &str> {
    let names = record.evidence().map(|(name, _)| name.as_str());
    names.filter(|name| name.ends_with(".png") && !name.ends_with(DIFFERENCE_SUFFIX))
}

impl Gates {
    /// The id is the caller's choice, so it is not trusted to be a folder's name.
    fn evidence_folder(&self, id: &str) -> PathBuf {
        self.home.evidence().join(slug(id))
    }

    pub(super) fn baseline_folder(&self, project_id: &str) -> PathBuf {
        self.home.baselines().join(project_id)
    }

    pub(super) fn baselines(&self, project_id: &str) -> Vec<String> {
        names_in(&self.baseline_folder(project_id))
    }

    /// Replaces what an earlier try left. Gives each file's name and size.
    pub(super) async fn keep_evidence(
        &self,
        id: &str,
        gate: &str,
        mut files: Vec<(String, Vec<u8>)>,
    ) -> Result<Vec<(String, u64)>, Problem> {
        let mut total = 0;
        files.retain(|(_, data)| {
            total += data.len() as u64;
            data.len() as u64 <= MAX_FILE_BYTES && total <= MAX_GATE_BYTES
        });
        let kept = files.iter().map(|(name, data)| (format!("{gate}/{name}"), data.len() as u64));
        let (kept, folder) = (kept.collect(), self.evidence_folder(id).join(gate));
        if !files.is_empty() {
            let written = blocking(move || write_durably(&folder, &files)).await?;
            written.map_err(|error| Problem::io("keep the evidence", &error))?;
        }
        Ok(kept)
    }

    /// Only a name that the record lists leads to a file.
    pub(super) async fn read_evidence(
        &self,
        record: &Record,
        name: &str,
    ) -> Result<v1::ReadEvidenceResponse, Problem> {
        if !record.evidence().any(|(known, _)| known == name) {
            return Err(Problem::not_found(format!(
                "there is no evidence called \"{}\"",
                one_line(name)
            ))
            .hint("`lumbridge gate show` lists it"));
        }
        let data = tokio::fs::read(self.evidence_folder(&record.subject.id).join(name)).await;
        let data =
            data.map_err(|error| Problem::io(format!("read the evidence {name}"), &error))?;
        Ok(v1::ReadEvidenceResponse { media_type: media_type(name).into(), data: data.into() })
    }

    /// With no record, the project is left without one.
    pub(super) async fn replace_baseline(
        &self,
        project_id: &str,
        record: Option<&Record>,
    ) -> Result<(), Problem> {
        let mut files = Vec::new();
        if let Some(record) = record {
            let names: Vec<&str> = screenshots(record).collect();
            for name in names {
                let data = self.read_evidence(record, name).await?.data.to_vec();
                files.push((name.rsplit('/').next().unwrap_or(name).to_owned(), data));
            }
        }
        let (_baselines, folder) =
            (self.state.baselines.lock().await, self.baseline_folder(project_id));
        // The old one stays until the new one is whole.
        let replace = move || {
            let new = folder.with_extension("new");
            write_durably(&new, &files)?;
            let _ = std::fs::remove_dir_all(&folder);
            std::fs::rename(new, &folder)?;
            durable::sync_entry(&folder)
        };
        blocking(replace).await?.map_err(|error| Problem::io("write the baseline", &error))
    }

    /// Forgets what belonged to projects that are gone, and the oldest of what is past the limits.
    pub(super) async fn tidy(&self) {
        let tidy = async {
            let pool = self.store.pool();
            let forget =
                "DELETE FROM project_gates WHERE project_id NOT IN (SELECT id FROM projects)";
            sqlx::query(forget).execute(pool).await.map_err(problem)?;
            let forget = sqlx::query_scalar(
                "DELETE FROM verifications WHERE finished = 1 AND (
                    project_id NOT IN (SELECT id FROM projects) OR rowid IN (
                        SELECT number FROM (
                            SELECT rowid AS number, sum(evidence_bytes) OVER newer AS bytes,
                                count(*) OVER newer AS count
                            FROM verifications WINDOW newer AS (ORDER BY rowid DESC))
                        WHERE bytes > ? OR count > ?))
                 RETURNING id",
            );
            let forgotten: Vec<String> = forget
                .bind(KEPT_BYTES)
                .bind(KEPT_VERIFICATIONS)
                .fetch_all(pool)
                .await
                .map_err(problem)?;
            let mut folders: Vec<PathBuf> =
                forgotten.iter().map(|id| self.evidence_folder(id)).collect();
            let _baselines = self.state.baselines.lock().await;
            let projects = sqlx::query_scalar("SELECT id FROM projects").fetch_all(pool).await;
            let projects: HashSet<String> = projects.map_err(problem)?.into_iter().collect();
            let strays =
                names_in(&self.home.baselines()).into_iter().filter(|it| !projects.contains(it));
            folders.extend(strays.map(|name| self.baseline_folder(&name)));
            blocking(move || folders.iter().for_each(|folder| _ = std::fs::remove_dir_all(folder)))
                .await
        };
        if let Err(problem) = tidy.await {
            tracing::warn!("cannot forget old evidence: {problem}");
        }
    }
}
