use ferroflow::catalog::PACKAGED;
use ferroflow_runtime::VERSION;
use ferroflow_tests::{repository, sorted};
use yaml_rust2::YamlLoader;

/// The images follow the folders, while `ferroflow values` and `register` follow the catalog.
#[test]
fn each_folder_of_apps_is_an_app_of_the_catalog() {
    let folders = std::fs::read_dir(repository("apps")).unwrap();
    assert_eq!(
        sorted(folders.map(|folder| folder.unwrap().file_name().into_string().unwrap())),
        sorted(PACKAGED.map(|app| app.binary()))
    );
}

#[test]
fn the_chart_has_the_version_of_the_images() {
    let text = std::fs::read_to_string(repository("charts/ferroflow/Chart.yaml")).unwrap();
    let chart = &YamlLoader::load_from_str(&text).unwrap()[0];
    assert_eq!(["version", "appVersion"].map(|field| chart[field].as_str()), [Some(VERSION); 2]);
}
