//! Generates the API's types from `proto/`, with no protoc.

use std::path::PathBuf;

use prost::Message;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed=../../proto/lumbridge/v1");
    let mut files: Vec<PathBuf> = std::fs::read_dir("../../proto/lumbridge/v1")?
        .map(|entry| entry.map(|entry| entry.path()))
        .collect::<Result<_, _>>()?;
    files.retain(|path| path.extension().is_some_and(|extension| extension == "proto"));
    files.sort();
    let descriptors = protox::compile(files, ["../../proto"])?;
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out.join("descriptors.bin"), descriptors.encode_to_vec())?;
    // Ordered maps encode the same way each time, which request fingerprints rely on.
    let builder = tonic_prost_build::configure().bytes(".").btree_map(".");
    // Its `connect` constructor would clash with Hosts.Connect.
    let builder = builder.build_transport(false);
    let mut config = tonic_prost_build::Config::new();
    config.enable_type_names();
    config.skip_debug([".lumbridge.v1.SecretValue"]);
    builder.compile_fds_with_config(descriptors, config)?;
    Ok(())
}
