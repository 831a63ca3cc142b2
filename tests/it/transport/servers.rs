//! Serves a machine's `forge` folder over git's network transports.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::harness::{Machine, PROGRAM};
use crate::system::PathText as _;

/// The same person, whose git may use any transport. `variables` are further `NAME=value` words.
pub fn online(machine: &Machine, variables: &[&str]) -> Machine {
    let allow = ["env", "GIT_ALLOW_PROTOCOL=file:ssh:git:http"];
    machine.through(&[&allow, variables, &[PROGRAM]].concat())
}

/// Makes a script stand in for ssh. It runs `before`, and then the server's program in `forge`. The
/// file `ssh.log` gets the lines `open` and `close` for each connection.
pub fn stand_in_for_ssh(machine: &Machine, before: &str) {
    let root = machine.root.with_slashes();
    let script = format!(
        "#!/bin/sh\nfor command; do :; done\ncd '{root}/forge'\necho open >>../ssh.log\n{before}\n\
         sh -c \"$command\"\nstatus=$?\necho close >>../ssh.log\nexit $status\n"
    );
    machine.write("bin/ssh", script);
    machine.chmod("bin/ssh", 0o755);
    machine.write("ssh.log", "");
    machine.git(
        "",
        &format!("config --global core.sshCommand {root}/bin/ssh"),
    );
}

/// Returns how many connections the stand-in for ssh has made since the last call, and the most that
/// were open at once.
pub fn take_ssh_counts(machine: &Machine) -> (usize, usize) {
    let (mut total, mut open, mut most) = (0, 0, 0);
    for line in machine.read("ssh.log").lines() {
        if line == "open" {
            total += 1;
            open += 1;
            most = most.max(open);
        } else {
            open -= 1;
        }
    }
    machine.write("ssh.log", "");
    (total, most)
}

/// Calls `serve` on a thread of its own for each connection to a new port, and returns `host:port`.
pub fn listen(serve: impl Fn(TcpStream) + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let serve = Arc::new(serve);
    std::thread::spawn(move || {
        for stream in listener.incoming().map(Result::unwrap) {
            let serve = Arc::clone(&serve);
            std::thread::spawn(move || serve(stream));
        }
    });
    address
}

/// Runs `git daemon`, and returns its URL.
pub fn git_daemon(machine: &Machine) -> String {
    let machine = machine.peer("daemon");
    let address = listen(move |mut stream| {
        let mut command = machine.program("git");
        command.args([
            "daemon",
            "--inetd",
            "--export-all",
            "--log-destination=none",
        ]);
        command.arg(format!(
            "--base-path={}",
            machine.path("forge").with_slashes()
        ));
        let mut child = spawn_with_pipes(&mut command);
        let (mut stdin, mut requests) = (child.stdin.take().unwrap(), stream.try_clone().unwrap());
        std::thread::spawn(move || relay(&mut requests, &mut stdin));
        relay(&mut child.stdout.take().unwrap(), &mut stream);
        let _ = stream.shutdown(std::net::Shutdown::Both);
        child.wait().unwrap();
    });
    format!("git://{address}")
}

/// Passes bytes on as they arrive, until either side hangs up.
fn relay(from: &mut impl std::io::Read, to: &mut impl std::io::Write) {
    let mut buffer = [0; 8192];
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        if to.write_all(&buffer[..count]).is_err() {
            break;
        }
    }
}

fn spawn_with_pipes(command: &mut Command) -> std::process::Child {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    command.spawn().unwrap()
}

/// What a web server does with `forge`.
#[derive(Clone, Copy, PartialEq)]
pub enum Web {
    /// It serves the files as they are, which git calls dumb HTTP.
    Files,
    /// It runs `git http-backend`.
    Git,
    /// The same, for the user `me` with the password `secret`.
    GitWithPassword,
}

pub struct WebServer {
    pub url: String,
    /// How many times a client has begun to talk to a repository.
    pub greetings: Arc<AtomicUsize>,
}

pub fn web_server(machine: &Machine, kind: Web) -> WebServer {
    let machine = machine.peer("web");
    let greetings = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&greetings);
    let address = listen(move |mut stream| {
        let mut reader = BufReader::new(&stream);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let header = |name: &str| {
            head.iter()
                .find_map(|line| line.strip_prefix(name))
                .unwrap_or("")
        };
        let mut body = vec![0; header("Content-Length: ").parse().unwrap_or(0)];
        reader.read_exact(&mut body).unwrap();
        let request: Vec<_> = head[0].split(' ').collect();
        let (path, query) = request[1].split_once('?').unwrap_or((request[1], ""));
        if path.ends_with("/info/refs") {
            counter.fetch_add(1, Ordering::SeqCst);
        }

        let (status, rest) = if kind == Web::Files {
            match fs_err::read(machine.path(format!("forge{path}"))) {
                Ok(bytes) => ("200 OK", [b"\r\n", &bytes[..]].concat()),
                Err(_) => ("404 Not Found", b"\r\n".to_vec()),
            }
        } else if kind == Web::GitWithPassword && header("Authorization: ") != "Basic bWU6c2VjcmV0"
        {
            (
                "401 Unauthorized",
                b"WWW-Authenticate: Basic\r\n\r\n".to_vec(),
            )
        } else {
            let mut command = machine.program("git");
            command
                .arg("http-backend")
                .env("GIT_PROJECT_ROOT", machine.path("forge"))
                .envs([
                    ("GIT_HTTP_EXPORT_ALL", "1"),
                    ("REQUEST_METHOD", request[0]),
                    ("PATH_INFO", path),
                    ("QUERY_STRING", query),
                    ("CONTENT_TYPE", header("Content-Type: ")),
                    ("HTTP_CONTENT_ENCODING", header("Content-Encoding: ")),
                    ("GIT_PROTOCOL", header("Git-Protocol: ")),
                ]);
            let mut child = spawn_with_pipes(&mut command);
            child.stdin.take().unwrap().write_all(&body).unwrap();
            ("200 OK", child.wait_with_output().unwrap().stdout)
        };
        // The client may hang up early, on purpose.
        let _ = write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\n")
            .and_then(|()| stream.write_all(&rest));
    });
    WebServer {
        url: format!("http://{address}"),
        greetings,
    }
}
