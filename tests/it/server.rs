//! A web server on loopback, whose answers a test sets.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::Value;

/// A status line's code with any further headers, and a body.
type Answer = (String, Vec<u8>);

/// From the JSON that was posted, to the JSON of the answer.
type Handler = Box<dyn Fn(&Value) -> Value + Send>;

#[derive(Clone)]
pub struct Server {
    pub url: String,
    /// By the request's target. The last answer of each is repeated.
    answers: Arc<Mutex<HashMap<String, VecDeque<Answer>>>>,
    /// By the request's path, for any query.
    handlers: Arc<Mutex<HashMap<String, Handler>>>,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Self {
            url,
            answers: Arc::default(),
            handlers: Arc::default(),
            heads: Arc::default(),
        };
        let (serving, mut ignored) = (server.clone(), Vec::new());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let mut reader = BufReader::new(&stream);
                let mut head: Vec<_> = reader
                    .by_ref()
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect();
                let length = head
                    .iter()
                    .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                let mut sent = String::new();
                reader
                    .take(length.unwrap_or(0))
                    .read_to_string(&mut sent)
                    .unwrap();
                let (status, body) = serving.answer(head[0].split(' ').nth(1).unwrap(), &sent);
                head.extend(length.map(|_| sent));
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
                let _ = write!(
                    stream,
                    "HTTP/1.1 {status}\r\n{length}Connection: close\r\n\r\n"
                )
                .and_then(|()| stream.write_all(&body));
            }
        });
        server
    }

    fn answer(&self, target: &str, sent: &str) -> Answer {
        if let Some(handler) = self
            .handlers
            .lock()
            .unwrap()
            .get(target.split('?').next().unwrap())
        {
            return (
                "200 OK".into(),
                handler(&serde_json::from_str(sent).unwrap_or_default())
                    .to_string()
                    .into(),
            );
        }
        match self.answers.lock().unwrap().get_mut(target) {
            Some(answers) if answers.len() > 1 => answers.pop_front().unwrap(),
            Some(answers) => answers[0].clone(),
            None => ("404 Not Found".into(), Vec::new()),
        }
    }

    pub fn serve(&self, target: &str, body: impl AsRef<[u8]>) {
        self.script(target, &[("200 OK", body.as_ref())]);
    }

    pub fn handle(&self, path: &str, handler: impl Fn(&Value) -> Value + Send + 'static) {
        self.handlers
            .lock()
            .unwrap()
            .insert(path.into(), Box::new(handler));
    }

    pub fn script(&self, target: &str, answers: &[(&str, &[u8])]) {
        let answers = answers
            .iter()
            .map(|(status, body)| ((*status).into(), body.to_vec()));
        self.answers
            .lock()
            .unwrap()
            .insert(target.into(), answers.collect());
    }

    /// The requests since the last call: their heads, and on a last line any body.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.heads.lock().unwrap())
    }
}
