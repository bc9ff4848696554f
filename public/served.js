// Fetches the files that `ridgepoint open` names in the page's head. On any other host there are none.

const servedLinks = () => [...document.querySelectorAll('link[rel="enclosure"]')];

export const hasServedFiles = () => servedLinks().length > 0;

/**
 * The browser keeps a large blob on disk, so a file need not fit in memory.
 * @param {(readBytes: number, totalBytes: number) => boolean} onProgress Returns false to stop.
 * @returns {Promise<File[]>}
 */
export async function fetchServedFiles(onProgress) {
  const links = servedLinks();
  const totalBytes = links.reduce((sum, link) => sum + Number(link.getAttribute("data-bytes")), 0);
  let readBytes = 0;
  /** @type {Transformer<Uint8Array, Uint8Array>} */
  const counter = {
    transform(chunk, controller) {
      readBytes += chunk.length;
      if (onProgress(readBytes, totalBytes)) controller.enqueue(chunk);
      else controller.error(new Error("cancelled"));
    },
  };
  const files = [];
  for (const link of links) {
    const name = link.getAttribute("title") ?? "";
    const response = await fetch(link.getAttribute("href") ?? "");
    if (!response.ok) throw new Error(`${name}: ${await response.text()}`);
    files.push(new File([await new Response(response.body?.pipeThrough(new TransformStream(counter))).blob()], name));
  }
  return files;
}
