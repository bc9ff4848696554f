//! `ridgepoint open`, which serves the page with files open in it.

use std::env;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use clap::Args;

use super::server::Site;
use super::{Failure, files, output};

const NO_PAGE: &str = "This build of the command does not have the page inside it. To get one that does, run \
    `scripts/build` in a checkout of Ridgepoint and use target/release/ridgepoint, or install the Python wheel that it \
    leaves in target/wheels. `ridgepoint analyze FILE --format html -o analysis.html` works in any build.";

#[derive(Args)]
pub struct Arguments {
    /// A trace, with anything else that one drop on the page would hold, as files or folders
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Listen on this port of 127.0.0.1 [default: a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the address
    #[arg(long)]
    no_browser: bool,
}

pub fn run(arguments: &Arguments, packed_site: Option<&[u8]>) -> Result<(), Failure> {
    let packed_site = packed_site.ok_or_else(|| Failure::Usage(NO_PAGE.to_owned()))?;
    let files = files::list(&arguments.files)?;
    if let Some(pipe) = files.iter().find(|file| file.is_pipe()) {
        let name = &pipe.name;
        return Err(Failure::Usage(format!(
            "The page may ask for {name} again, which a pipe does not allow. Give files."
        )));
    }
    let wanted_port = arguments.port.unwrap_or(0);
    let cannot_serve = |error| Failure::Input(format!("Cannot serve on port {wanted_port} of 127.0.0.1: {error}."));
    let site = Site::new(packed_site, &files).map_err(cannot_serve)?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, wanted_port)).map_err(cannot_serve)?;
    let port = listener.local_addr().map_err(cannot_serve)?.port();
    let address = format!("http://127.0.0.1:{port}{}", site.root);
    output::write(None, instructions(&address, port).as_bytes())?;
    if !arguments.no_browser
        && has_desktop()
        && let Err(error) = open::that_detached(&address)
    {
        output::say("warning", &format!("No browser could be started ({error}). Open the address yourself."));
    }
    site.serve(listener).map_err(cannot_serve)
}

fn instructions(address: &str, port: u16) -> String {
    let user = env::var("USER").map(|user| format!("{user}@")).unwrap_or_default();
    let host = gethostname::gethostname();
    format!(
        "The report is at {address}\n\n\
         From another computer, run this there first, and then open the same address:\n  \
         ssh -N -L {port}:127.0.0.1:{port} {user}{}\n\n\
         Whoever has the address and can reach the port can read these files. Press Ctrl+C to stop.\n",
        host.display()
    )
}

/// On a node without a desktop, the system's opener would start a text browser in this terminal.
fn has_desktop() -> bool {
    let is_set = |name: &str| env::var_os(name).is_some_and(|value| !value.is_empty());
    !cfg!(target_os = "linux") || ["DISPLAY", "WAYLAND_DISPLAY", "BROWSER"].into_iter().any(is_set)
}
