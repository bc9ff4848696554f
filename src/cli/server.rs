//! The server of `ridgepoint open`. It has a fixed list of paths, all under one that cannot be guessed.

use std::collections::HashMap;
use std::io::{self, Read};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, HOST, X_CONTENT_TYPE_OPTIONS, X_FRAME_OPTIONS};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use flate2::read::GzDecoder;
use tokio_util::io::ReaderStream;

use super::files::InputFile;
use crate::input::CHUNK_BYTES;

pub struct Site {
    /// The secret path of the page, with a slash at each end.
    pub root: String,
    resources: HashMap<String, Resource>,
}

enum Resource {
    OfPage { media_type: String, content: Bytes },
    Input(PathBuf),
}

impl Site {
    /// `packed` is the built page, as a gzipped tar archive.
    pub fn new(packed: &[u8], files: &[InputFile]) -> io::Result<Self> {
        let root = format!("/{}/", uuid::Uuid::new_v4().simple());
        let mut resources = HashMap::new();
        for entry in tar::Archive::new(GzDecoder::new(packed)).entries()? {
            let mut entry = entry?;
            if !entry.header().entry_type().is_file() {
                continue;
            }
            let mut name = entry.path()?.to_string_lossy().trim_start_matches("./").to_owned();
            let media_type = mime_guess::from_path(&name).first_or_octet_stream().to_string();
            let mut content = Vec::new();
            entry.read_to_end(&mut content)?;
            if name == "index.html" {
                name.clear();
                content = String::from_utf8_lossy(&content).replacen("</head>", &(links(files) + "</head>"), 1).into();
            }
            resources.insert(format!("{root}{name}"), Resource::OfPage { media_type, content: content.into() });
        }
        for (index, file) in files.iter().enumerate() {
            resources.insert(format!("{root}files/{index}"), Resource::Input(file.path.clone()));
        }
        Ok(Self { root, resources })
    }

    /// Answers requests until the process is stopped.
    pub fn serve(self, listener: TcpListener) -> io::Result<()> {
        listener.set_nonblocking(true)?;
        let router = Router::new().fallback(get(answer)).with_state(Arc::new(self));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, router).await })
    }
}

/// The links by which `public/served.js` finds the files. Those of a folder keep their paths, as in a drop.
fn links(files: &[InputFile]) -> String {
    let links = maud::html! {
        @for (index, file) in files.iter().enumerate() {
            link rel="enclosure" href={ "files/" (index) } data-bytes=[file.size()]
                title=(if files.len() > 1 { &file.full_name } else { &file.name });
        }
    };
    links.into_string()
}

async fn answer(State(site): State<Arc<Site>>, uri: Uri, headers: HeaderMap) -> Response {
    let response = match site.resources.get(uri.path()) {
        _ if !names_loopback(&headers) => (StatusCode::FORBIDDEN, "Use 127.0.0.1 or localhost.").into_response(),
        None => (StatusCode::NOT_FOUND, "Open the whole address that the command printed.").into_response(),
        Some(Resource::OfPage { media_type, content }) => {
            ([(CONTENT_TYPE, media_type.clone())], content.clone()).into_response()
        }
        Some(Resource::Input(path)) => {
            stream(path).await.unwrap_or_else(|error| (StatusCode::GONE, error.to_string()).into_response())
        }
    };
    ([(CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff"), (X_FRAME_OPTIONS, "DENY")], response)
        .into_response()
}

/// Another name would mean that a web site has pointed its own at this machine. A tunnel may change the port.
fn names_loopback(headers: &HeaderMap) -> bool {
    let authority = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    authority.is_some_and(|authority| matches!(authority.host(), "127.0.0.1" | "localhost" | "[::1]"))
}

async fn stream(path: &Path) -> io::Result<Response> {
    let file = tokio::fs::File::open(path).await?;
    let length = file.metadata().await?.len().to_string();
    let body = Body::from_stream(ReaderStream::with_capacity(file, CHUNK_BYTES));
    Ok(([(CONTENT_TYPE, "application/octet-stream"), (CONTENT_LENGTH, &length)], body).into_response())
}
