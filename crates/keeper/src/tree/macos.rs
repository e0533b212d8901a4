//! Processes on macOS, mostly through `ps`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::process::Command;

use rustix::process::{Pid, Signal};

use super::Process;

/// macOS has no subreapers. Orphans are found by their environment instead.
pub fn become_subreaper() {}

fn run(program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).env("LC_ALL", "C").output();
    output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
}

pub fn working_folder(pid: u32) -> Option<PathBuf> {
    let size = size_of::<libc::proc_vnodepathinfo>() as i32;
    // SAFETY: the structure holds only numbers, for which zero is valid.
    let mut info: libc::proc_vnodepathinfo = unsafe { std::mem::zeroed() };
    // SAFETY: the call writes at most `size` bytes, which is the size of `info`.
    let written = unsafe {
        libc::proc_pidinfo(pid as i32, libc::PROC_PIDVNODEPATHINFO, 0, (&raw mut info).cast(), size)
    };
    let bytes = info.pvi_cdir.vip_path.as_flattened().iter().map(|&byte| byte as u8);
    let path = OsString::from_vec(bytes.take_while(|&byte| byte != 0).collect());
    (written == size).then(|| path.into())
}

fn describe(pid: u32) -> Option<libc::proc_bsdinfo> {
    let size = size_of::<libc::proc_bsdinfo>() as i32;
    // SAFETY: the structure holds only numbers, for which zero is valid.
    let mut info: libc::proc_bsdinfo = unsafe { std::mem::zeroed() };
    // SAFETY: the call writes at most `size` bytes, which is the size of `info`.
    let written = unsafe {
        libc::proc_pidinfo(pid as i32, libc::PROC_PIDTBSDINFO, 0, (&raw mut info).cast(), size)
    };
    (written == size).then_some(info)
}

/// The name of the process that has the terminal of `pid`.
pub fn foreground_program(pid: u32) -> Option<String> {
    let name = describe(describe(pid)?.e_tpgid)?.pbi_comm.map(|byte| byte as u8);
    Some(String::from_utf8_lossy(name.split(|&byte| byte == 0).next()?).into_owned())
}

pub fn foreground_arguments(pid: u32) -> Option<Vec<String>> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, describe(pid)?.e_tpgid as i32];
    let mut bytes = vec![0u8; 256 * 1024];
    let mut length = bytes.len();
    // SAFETY: the name has three numbers, and the call writes at most `length` bytes.
    let failed = unsafe {
        let out = bytes.as_mut_ptr().cast();
        libc::sysctl(name.as_mut_ptr(), 3, out, &raw mut length, std::ptr::null_mut(), 0) != 0
    };
    // Their count, the executable's path, padding, and then the arguments.
    let (count, rest) = bytes[..length].split_first_chunk().filter(|_| !failed)?;
    let words = rest.split(|&byte| byte == 0).skip(1).skip_while(|word| word.is_empty());
    let words = words.take(u32::from_ne_bytes(*count) as usize);
    Some(words.map(|word| String::from_utf8_lossy(word).into_owned()).collect())
}

fn list(selection: &[&str]) -> Vec<Process> {
    let parse = |line: &str| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let name = fields.get(8..)?.join(" ");
        // The list includes the `ps` that made it.
        (!fields[2].starts_with('Z') && name != "ps").then_some(Process {
            pid: fields[0].parse().ok()?,
            parent: fields[1].parse().ok()?,
            started: fields[3..8].join(" "),
            name,
        })
    };
    let columns = ["-o", "pid=,ppid=,state=,lstart=,ucomm="];
    run("/bin/ps", &[selection, &columns[..]].concat()).lines().filter_map(parse).collect()
}

pub fn processes() -> Vec<Process> {
    list(&["-x"])
}

pub fn has_variable(process: &Process, variables: &[String]) -> bool {
    let line = run("/bin/ps", &["-wwE", "-o", "command=", "-p", &process.pid.to_string()]);
    line.split_whitespace().any(|word| variables.iter().any(|variable| word == variable))
}

pub fn signal(process: &Process, signal: Signal) {
    let same =
        list(&["-p", &process.pid.to_string()]).iter().any(|now| now.started == process.started);
    if let Some(pid) = Pid::from_raw(process.pid).filter(|_| same) {
        let _ = rustix::process::kill_process(pid, signal);
    }
}

/// Never certain here, where orphans leave the tree.
pub fn is_alone() -> bool {
    false
}

pub fn first_to_end(_child: i32) -> Option<Process> {
    None
}

/// Not known here, so a suspended agent counts as gone.
pub fn suspended_below(_pid: u32) -> Vec<Vec<String>> {
    Vec::new()
}
