use ferroflow_tests::helm::{helm, run, tool};
use serde_json::{Value, json};

/// A test's own namespace. It admits only pods that meet the "restricted" security standard.
pub struct Namespace(pub &'static str);

impl Namespace {
    pub fn create(name: &'static str) -> Self {
        let labels = json!({
            "pod-security.kubernetes.io/enforce": "restricted",
            "pod-security.kubernetes.io/warn": "restricted",
        });
        let metadata = json!({"name": name, "labels": labels});
        let object = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
        let namespace = Self(name);
        namespace.feed("create -f -", &object.to_string());
        namespace
    }

    /// Runs kubectl, with arguments that are split at blanks.
    #[track_caller]
    pub fn feed(&self, args: &str, stdin: &str) -> String {
        run(tool("kubectl").args(["--namespace", self.0]).args(args.split(' ')), stdin).success()
    }

    #[track_caller]
    pub fn kubectl(&self, args: &str) -> String {
        self.feed(args, "")
    }

    pub fn create_secret(&self, name: &str, data: Value) {
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data});
        self.feed("create -f -", &secret.to_string());
    }

    /// Installs or upgrades the release.
    #[track_caller]
    pub fn release(&self, values: &[&str]) {
        let images = "image: {repository: localhost/ferroflow, pullPolicy: Never}";
        let args = ["upgrade", "--install", "--namespace", self.0, "release"];
        helm(&args, &[&[images], values].concat()).success();
    }

    #[track_caller]
    pub fn wait_for_rollout(&self) {
        self.kubectl("rollout status deployment --timeout=80s");
    }

    /// The names of a Deployment's pods, those that are ending included.
    pub fn pods(&self, name: &str) -> String {
        self.kubectl(&format!("get pods --output=name --selector=app.kubernetes.io/name={name}"))
    }

    pub fn logs(&self, name: &str) -> String {
        self.kubectl(&format!("logs deployment/{name}"))
    }

    /// Where a Service would send a request: this cluster has no proxy to do it.
    pub fn endpoint(&self, service: &str) -> String {
        let address = "{.items[0].endpoints[0].addresses[0]}:{.items[0].ports[0].port}";
        let selector = format!("--selector=kubernetes.io/service-name={service}");
        self.kubectl(&format!("get endpointslices {selector} --output=jsonpath=http://{address}/"))
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let kubectl =
            |args: &str| tool("kubectl").args(["-n", self.0]).args(args.split(' ')).status();
        if std::thread::panicking() {
            kubectl("get pods").ok();
            kubectl(
                "logs --selector=app.kubernetes.io/part-of --all-containers --prefix --tail=15",
            )
            .ok();
        }
        self.kubectl("delete deployments --all");
    }
}
