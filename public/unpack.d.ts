// The bindings that the build generates for `src/bin/unpack/main.rs`.
export default function start(options: { module_or_path: ArrayBuffer }): Promise<unknown>;
export function unpack(packed: Uint8Array): Uint8Array<ArrayBuffer> | undefined;
