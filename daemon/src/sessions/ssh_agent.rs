//! Sessions outlive SSH logins, so they reach the agent through a link that follows the user.

use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use lumbridge_home::Home;

/// Points the link at a caller's agent, if that is a socket.
pub fn offer_ssh_agent(home: &Home, offered: &Path) {
    // Resolved, because a caller inside a session offers the link itself.
    let Ok(agent) = offered.canonicalize() else { return };
    let is_socket = agent.metadata().is_ok_and(|metadata| metadata.file_type().is_socket());
    let repoint = || {
        let link = home.ssh_agent()?;
        if link.canonicalize().is_ok_and(|current| current == agent) {
            return Ok(());
        }
        let temporary = link.with_extension(fastrand::u32(..).to_string());
        std::os::unix::fs::symlink(&agent, &temporary)?;
        std::fs::rename(temporary, link)
    };
    if is_socket
        && offered.is_absolute()
        && let Err(error) = repoint()
    {
        tracing::warn!("cannot link to the SSH agent: {error}");
    }
}
