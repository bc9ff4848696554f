#[cfg(not(target_arch = "wasm32"))]
fn main() -> std::process::ExitCode {
    #[cfg(feature = "page")]
    let site = Some(&include_bytes!("../../target/site.tar.gz")[..]);
    #[cfg(not(feature = "page"))]
    let site = None;
    ridgepoint::cli::run(site)
}

/// Cargo cannot limit a binary to some targets.
#[cfg(target_arch = "wasm32")]
fn main() {}
