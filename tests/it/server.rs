//! A web server on loopback, whose answers a test sets.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead as _, BufReader, Write as _};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

/// A status line's code with any further headers, and a body.
type Answer = (String, Vec<u8>);

#[derive(Clone)]
pub struct Server {
    pub url: String,
    /// By the request's target. The last answer of each is repeated.
    answers: Arc<Mutex<HashMap<String, VecDeque<Answer>>>>,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { url, answers: Arc::default(), heads: Arc::default() };
        let (serving, mut ignored) = (server.clone(), Vec::new());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let head: Vec<_> = BufReader::new(&stream)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect();
                let (status, body) = serving.answer(head[0].split(' ').nth(1).unwrap());
                serving.heads.lock().unwrap().push(head.join("\n"));
                if status == "silence" {
                    ignored.push(stream);
                    continue;
                }
                let length = if status.contains("Content-Length") {
                    String::new()
                } else {
                    format!("Content-Length: {}\r\n", body.len())
                };
                // The client may hang up early, on purpose.
                let _ = write!(stream, "HTTP/1.1 {status}\r\n{length}Connection: close\r\n\r\n")
                    .and_then(|()| stream.write_all(&body));
            }
        });
        server
    }

    fn answer(&self, target: &str) -> Answer {
        match self.answers.lock().unwrap().get_mut(target) {
            Some(answers) if answers.len() > 1 => answers.pop_front().unwrap(),
            Some(answers) => answers[0].clone(),
            None => ("404 Not Found".into(), Vec::new()),
        }
    }

    pub fn serve(&self, target: &str, body: impl AsRef<[u8]>) {
        self.script(target, &[("200 OK", body.as_ref())]);
    }

    pub fn script(&self, target: &str, answers: &[(&str, &[u8])]) {
        let answers = answers.iter().map(|(status, body)| ((*status).into(), body.to_vec()));
        self.answers.lock().unwrap().insert(target.into(), answers.collect());
    }

    /// The heads of the requests since the last call.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.heads.lock().unwrap())
    }
}
