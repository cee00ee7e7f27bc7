//! A server on loopback that answers as Data Flow 2.11.5 does, with Skipper's YAML step.

use std::collections::{BTreeMap, VecDeque};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use ferroflow_tests::{Finished, Process, binary};
use serde_json::{Value, json};
use yaml_rust2::YamlLoader;

/// Fewer than there are apps, so that a client must turn pages.
const PAGE_SIZE: usize = 3;

type Map = BTreeMap<String, String>;
type Reply = (u16, String);

pub struct StandIn {
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    pub apps: Vec<Registered>,
    pub streams: BTreeMap<String, Stream>,
    /// Each request but a GET.
    pub changes: Vec<String>,
    pub authorizations: Vec<String>,
    /// Replies that take the place of the next ones whose method and path begin so.
    pub mishaps: VecDeque<(&'static str, Reply)>,
    /// The states that a deployed stream goes through. The last one stays.
    pub progress: VecDeque<&'static str>,
    pub app_state: &'static str,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Registered {
    /// Such as `sink.log`.
    pub key: String,
    pub uri: String,
    pub metadata: Option<String>,
    pub is_default: bool,
}

#[derive(Clone, Default)]
pub struct Stream {
    pub definition: String,
    pub description: String,
    /// After Skipper's step, with the definition's options as `app.<label>.<option>`.
    pub deployed: Option<Map>,
}

impl StandIn {
    pub fn start() -> Self {
        Self::start_on("127.0.0.1")
    }

    pub fn start_on(host: &str) -> Self {
        let server = tiny_http::Server::http((host, 0)).unwrap();
        let state = State { progress: ["deployed"].into(), ..State::default() };
        let stand_in = Self {
            url: format!("http://{}", server.server_addr()),
            state: Arc::new(Mutex::new(state)),
        };
        let state = stand_in.state.clone();
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let (status, body) = state.lock().unwrap().serve(&mut request);
                request.respond(tiny_http::Response::from_data(body).with_status_code(status)).ok();
            }
        });
        stand_in
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn run(&self, args: &[&str]) -> Finished {
        run(&[args, &["--server", &self.url]].concat(), &[])
    }
}

/// Runs `ferroflow` with no environment but `variables`.
pub fn run(args: &[&str], variables: &[(&str, &str)]) -> Finished {
    let mut command = Command::new(binary("ferroflow"));
    Process::spawn(command.args(args).env_clear().envs(variables.iter().copied())).wait()
}

pub fn refusal(status: u16, logref: &str, message: &str) -> Reply {
    (status, json!({"_embedded": {"errors": [{"message": message, "logref": logref}]}}).to_string())
}

fn form(text: &str) -> Map {
    form_urlencoded::parse(text.as_bytes()).into_owned().collect()
}

fn version(uri: &str) -> &str {
    uri.rsplit(':').next().unwrap()
}

/// Skipper doubles each lone backslash that is no YAML escape, and parses the value in quotes.
fn through_skipper(value: &str) -> Option<String> {
    let mut pasted = String::new();
    for (at, character) in value.char_indices() {
        pasted.push(character);
        let begins_escape = |next: char| next.is_whitespace() || "\\0abtnvfreN_LP\"".contains(next);
        if character == '\\'
            && !value[..at].ends_with('\\')
            && !value[at + 1..].starts_with(begins_escape)
        {
            pasted.push('\\');
        }
    }
    let documents = YamlLoader::load_from_str(&format!("key: \"{pasted}\"")).ok()?;
    documents[0]["key"].as_str().map(String::from)
}

impl State {
    pub fn default_uri(&self, key: &str) -> &str {
        &self.apps.iter().find(|app| app.key == key && app.is_default).unwrap().uri
    }

    pub fn import(&mut self, text: &str, force: bool) {
        for (key, uri) in text.lines().filter_map(|line| line.split_once('=')) {
            if let Some(key) = key.strip_suffix(".metadata") {
                let is_meant = |app: &&mut Registered| {
                    app.key == key && uri.ends_with(&format!("-{}-metadata.jar", version(&app.uri)))
                };
                self.apps.iter_mut().filter(is_meant).for_each(|it| it.metadata = Some(uri.into()));
                continue;
            }
            let is_default = self.apps.iter().all(|app| app.key != key);
            match self.find(key, version(uri)) {
                Some(app) if force => (app.uri, app.metadata) = (uri.into(), None),
                Some(_) => {}
                None => self.apps.push(Registered {
                    key: key.into(),
                    uri: uri.into(),
                    metadata: None,
                    is_default,
                }),
            }
        }
    }

    fn find(&mut self, key: &str, wanted: &str) -> Option<&mut Registered> {
        self.apps.iter_mut().find(|app| app.key == key && version(&app.uri) == wanted)
    }

    fn serve(&mut self, request: &mut tiny_http::Request) -> Reply {
        let body = std::io::read_to_string(request.as_reader()).unwrap();
        let method = request.method().as_str();
        let (path, query) = request.url().split_once('?').unwrap_or((request.url(), ""));
        let line = format!("{method} {path}");
        let signatures = request.headers().iter().filter(|it| it.field.equiv("Authorization"));
        self.authorizations.extend(signatures.map(|header| header.value.to_string()));
        if let Some((_, reply)) = self.mishaps.pop_front_if(|(start, _)| line.starts_with(*start)) {
            return reply;
        }
        self.changes.extend((method != "GET").then_some(line));
        match (method, &Vec::from_iter(path.split('/').skip(1))[..]) {
            ("GET", ["apps"]) => self.list(form(query)["page"].parse().unwrap()),
            ("POST", ["apps"]) => {
                let form = form(&body);
                self.import(&form["apps"], form.get("force").is_some_and(|it| it == "true"));
                (201, "{}".into())
            }
            ("PUT", ["apps", kind, name, wanted]) => self.choose(&format!("{kind}.{name}"), wanted),
            ("POST", ["streams", "definitions"]) => self.create(&form(&body)),
            (_, ["streams", _, name]) if !self.streams.contains_key(*name) => refusal(
                404,
                "NoSuchStreamDefinitionException",
                &format!("Could not find stream definition named {name}"),
            ),
            ("GET", ["streams", "definitions", name]) => self.show(name),
            ("DELETE", ["streams", "definitions", name]) => {
                self.streams.remove(*name);
                (200, String::new())
            }
            ("POST", ["streams", "deployments", name]) => {
                self.deploy(name, serde_json::from_str(&body).unwrap())
            }
            ("GET", ["runtime", "streams", name]) => {
                let app =
                    json!({"deploymentId": format!("{name}-log-v1"), "state": self.app_state});
                let stream =
                    json!({"applications": {"_embedded": {"appStatusResourceList": [app]}}});
                (200, json!({"_embedded": {"streamStatusResourceList": [stream]}}).to_string())
            }
            _ => (404, json!({"error": "Not Found", "path": path}).to_string()),
        }
    }

    fn list(&self, number: usize) -> Reply {
        let pages = self.apps.chunks(PAGE_SIZE);
        let mut reply = json!({"page": {"totalPages": pages.len(), "number": number}});
        if let Some(apps) = pages.into_iter().nth(number) {
            let items = apps.iter().map(|Registered { key, uri, is_default, .. }| {
                let (kind, name) = key.split_once('.').unwrap();
                json!({"name": name, "type": kind, "uri": uri, "version": version(uri),
                       "defaultVersion": is_default})
            });
            reply["_embedded"] = json!({"appRegistrationResourceList": Value::from_iter(items)});
        }
        (200, reply.to_string())
    }

    fn choose(&mut self, key: &str, wanted: &str) -> Reply {
        if self.find(key, wanted).is_none() {
            return refusal(404, "NoSuchAppRegistrationException", key);
        }
        for app in self.apps.iter_mut().filter(|app| app.key == key) {
            app.is_default = version(&app.uri) == wanted;
        }
        (202, String::new())
    }

    fn create(&mut self, form: &Map) -> Reply {
        let [name, definition, description] =
            ["name", "definition", "description"].map(|key| form[key].clone());
        if let Err(error) = ferroflow_dsl::parse(&definition, None) {
            return refusal(400, "InvalidStreamDefinitionException", &error.to_string());
        }
        if self.streams.contains_key(&name) {
            return refusal(409, "DuplicateStreamDefinitionException", &name);
        }
        self.streams.insert(name, Stream { definition, description, deployed: None });
        (201, "{}".into())
    }

    fn deploy(&mut self, name: &str, properties: Map) -> Reply {
        let stream = self.streams.get_mut(name).unwrap();
        if stream.deployed.is_some() {
            return refusal(409, "StreamAlreadyDeployedException", name);
        }
        let apps = ferroflow_dsl::parse(&stream.definition, None).unwrap().apps;
        let options = apps.iter().flat_map(|app| {
            app.options
                .iter()
                .map(|it| (format!("app.{}.{}", app.label, it.name), it.value.clone()))
        });
        let passed = |(key, value): (String, String)| Some((key, through_skipper(&value)?));
        stream.deployed = options.chain(properties).map(passed).collect();
        match stream.deployed {
            Some(_) => (201, String::new()),
            None => refusal(500, "SkipperException", "while parsing a block mapping"),
        }
    }

    fn show(&mut self, name: &str) -> Reply {
        let stream = &self.streams[name];
        let status = match stream.deployed {
            None => "undeployed",
            Some(_) if self.progress.len() > 1 => self.progress.pop_front().unwrap(),
            Some(_) => self.progress[0],
        };
        (200, json!({"description": stream.description, "status": status}).to_string())
    }
}
