use ferroflow::catalog::PACKAGED;
use ferroflow_runtime::VERSION;
use ferroflow_tests::helm::{run, tool};
use ferroflow_tests::repository;
use serde_json::Value;

#[test]
fn each_apps_image_is_small_and_carries_its_metadata() {
    for binary in PACKAGED.map(|app| app.binary()) {
        let archive = repository(&format!("target/cluster/{binary}.tar"));
        let bytes = archive.metadata().unwrap().len();
        println!("{binary}: {bytes} bytes");
        assert!(bytes <= 25_000_000);

        let image = format!("localhost/ferroflow/{binary}:{VERSION}");
        let text = run(tool("buildah").args(["inspect", "--type=image", &image]), "").success();
        let description: Value = serde_json::from_str(&text).unwrap();
        let labels = &description["Docker"]["config"]["Labels"];
        let metadata = std::fs::read_to_string(repository(&format!("metadata/{binary}.json")));
        assert_eq!(
            labels["org.springframework.cloud.dataflow.spring-configuration-metadata.json"],
            metadata.unwrap().trim_end()
        );
    }
}
