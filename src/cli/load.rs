//! Reads and unpacks files on one thread while the importer scans them on another.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread;

use super::files::InputFile;
use super::{Failure, pool, progress};
use crate::input::{Fault, Sink};
use crate::session::{Loader, Options, Session};

/// How far the unpacking thread may run ahead. It is enough to even out the pace of the two threads.
const CHUNKS_IN_FLIGHT: usize = 4;

/// What the unpacking thread sends to the importing one: the start of a file, then the calls of [`Sink`].
enum Delivery {
    File(usize),
    Begin(String),
    Data(Vec<u8>),
    End(Option<Fault>),
}

/// Reads a drop. Files that look like many ranks are first summarised in parallel.
pub fn load(files: &[InputFile]) -> Result<Session, Failure> {
    read(files, Loader::resume(pool::summarise(files), None))
}

/// Returns a session that holds the GPU in `options`. If `session` has only its summary, its trace is read again.
pub fn reload_for_gpu(files: &[InputFile], session: Session, options: &Options) -> Result<Session, Failure> {
    let Some(loader) = session.loader_for(options) else { return Ok(session) };
    // The old trace is freed before the new one is read.
    drop(session);
    if files.iter().any(InputFile::is_pipe) {
        return Err(Failure::Usage(
            "Another rank has to be read again, which a pipe does not allow. Give files.".into(),
        ));
    }
    read(files, loader)
}

fn read(files: &[InputFile], loader: Loader) -> Result<Session, Failure> {
    let needed: Vec<_> = files.iter().enumerate().filter(|&(index, _)| loader.needs_file(index)).collect();
    let (deliveries, inbox) = mpsc::sync_channel(CHUNKS_IN_FLIGHT);
    let (recycle, spare_chunks) = mpsc::channel();
    let unwanted_stream = AtomicU64::new(0);
    let sender = DeliverySender { deliveries, spare_chunks, stream: 0, unwanted_stream: &unwanted_stream };
    let loader = thread::scope(|scope| {
        scope.spawn(move || unpack(&needed, sender));
        import(loader, inbox, &recycle, &unwanted_stream)
    });
    loader.finish().map_err(|error| Failure::Input(error.to_string()))
}

fn unpack(files: &[(usize, &InputFile)], mut sender: DeliverySender) {
    let bar = progress::bar(files.iter().map(|&(_, file)| file));
    for &(index, file) in files {
        let _ = sender.deliveries.send(Delivery::File(index));
        file.unpack(&mut sender, &bar);
    }
}

/// Feeds the loader, and sends each chunk back to be filled again.
fn import(
    mut loader: Loader,
    inbox: Receiver<Delivery>,
    recycle: &Sender<Vec<u8>>,
    unwanted_stream: &AtomicU64,
) -> Loader {
    let (mut stream, mut wanted) = (0, true);
    for delivery in inbox {
        match delivery {
            Delivery::File(index) => loader.begin_file(index),
            Delivery::Begin(name) => {
                (stream, wanted) = (stream + 1, true);
                loader.begin(&name);
            }
            Delivery::Data(chunk) => {
                if wanted && !loader.feed(&chunk) {
                    wanted = false;
                    unwanted_stream.store(stream, Ordering::Relaxed);
                }
                let _ = recycle.send(chunk);
            }
            // How far the other thread ran ahead of a refusal must not change the result.
            Delivery::End(fault) => loader.end(fault.filter(|_| wanted)),
        }
    }
    loader
}

/// The unpacking thread's end of the channel. A send fails only if the importer has panicked, which the scope reports.
struct DeliverySender<'a> {
    deliveries: SyncSender<Delivery>,
    spare_chunks: Receiver<Vec<u8>>,
    /// The number of the current stream, from 1.
    stream: u64,
    /// The number of the latest stream whose remainder the importer has no use for.
    unwanted_stream: &'a AtomicU64,
}

impl Sink for DeliverySender<'_> {
    fn begin(&mut self, name: &str) {
        self.stream += 1;
        let _ = self.deliveries.send(Delivery::Begin(name.to_owned()));
    }

    async fn data(&mut self, chunk: &mut Vec<u8>) -> bool {
        let full = std::mem::replace(chunk, self.spare_chunks.try_recv().unwrap_or_default());
        self.deliveries.send(Delivery::Data(full)).is_ok()
            && self.unwanted_stream.load(Ordering::Relaxed) != self.stream
    }

    fn end(&mut self, fault: Option<Fault>) {
        let _ = self.deliveries.send(Delivery::End(fault));
    }
}
