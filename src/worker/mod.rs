//! Keeps the trace off the main thread.
//!
//! Each trace gets two workers that run the same program. The unpacker reads and decompresses the files; the analyser
//! scans what the unpacker sends it, keeps the trace, and answers the page. They share no memory, so the site needs no
//! special headers. The page talks to both through [`client`]. Many ranks first pass through a pool of such workers,
//! which reduce them to summaries.

mod analyser;
pub(crate) mod client;
mod deliveries;
mod error;
mod file;
mod liveness;
mod message;
mod protocol;
mod ranks;
mod stopwatch;
mod unpacker;

use wasm_bindgen::JsCast;
use web_sys::DedicatedWorkerGlobalScope;

use analyser::Analyser;
use error::Failure;
use message::{Inbox, Message};
use protocol::{Answer, Reply, Request};

/// The entry point of a worker.
pub fn run() {
    // The page hears of an uncaught error, and so learns the cause. Running out of memory traps without this hook.
    std::panic::set_hook(Box::new(|panic| wasm_bindgen::throw_str(&panic.to_string())));
    tell_page(Reply::Started.into());
    liveness::hold(|name| tell_page(Reply::HoldingLock { lock_name: name }.into()));
    wasm_bindgen_futures::spawn_local(answer_requests(Inbox::new(&scope())));
}

/// Answers the page's requests one at a time, so that the page can match answers to requests by their order.
async fn answer_requests(mut requests: Inbox) {
    let mut analyser = Analyser::default();
    loop {
        let request: Message<Request> = requests.next().await;
        let result = match request.body {
            Request::WarmUp => analyser::warm_up(),
            Request::UnpackFiles => unpacker::files(request.attached(1), request.attached(0)).await,
            Request::UnpackExample => unpacker::example(request.attached(0)).await,
            Request::Open(role) => analyser.open(role, request.attached(0), request.attached(1)).await,
            Request::Summarise(index) => ranks::summarise(index, request.attached(0)).await,
            Request::OpenRanks { role, ref failed_files } => {
                analyser.open_ranks(role, request.attached(0), request.attached(1), failed_files).await
            }
            Request::Report(options) => analyser.reload_and_report(*options).await,
            Request::Contents => analyser.contents(),
            Request::Latest => analyser.latest(),
            Request::OpenExport => analyser.open_export(request.attached(0)),
            Request::Swap => analyser.swap(),
            Request::CloseSecond => analyser.set_target(None),
            Request::Export(format) => analyser.export(format),
            Request::WhatIf(changes) => analyser.what_if(&changes),
            Request::Experiment(prediction) => analyser.experiment(prediction),
            Request::Explore(query) => analyser.explore(query),
            Request::Section(section) => analyser.section(&section),
        };
        tell_page(match result {
            Ok(answer) => answer.map(|answer| Reply::Answer(answer, stopwatch::take())),
            Err(failure) => Reply::Refused(failure).into(),
        });
    }
}

/// The answer to a request, or why there is none.
type RequestResult = Result<Message<Answer>, Failure>;

fn scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}

fn tell_page(reply: Message<Reply>) {
    reply.post(&scope());
}
