/** The boundary with the WebAssembly that ./wasm/ compiles to. Every place is an offset into its memory. */
import { isAddressSpaceLimited } from './address-space.ts';
import compiled from './wasm/compiled.json' with { type: 'json' };

/** See host.ts. */
interface Host {
  keepLine(start: number, end: number): void;
  endRun(start: number, lastLine: number, end: number): void;
}

/** See skimmer.ts. */
interface Exports {
  memory: { buffer: ArrayBuffer };
  allocate(length: number): number;
  addPhrase(start: number, length: number): void;
  unlessNaming(start: number, length: number): void;
  limitTo(time: number): void;
  prepare(): void;
  skim(start: number, end: number): void;
}

/** Node's own types leave it out. */
declare const WebAssembly: {
  Module: new (bytes: Buffer) => object;
  Instance: new (module: object, imports: { host: Host }) => { exports: Exports };
};

/** Undefined where Node cannot run it: with --jitless, on a processor without vectors, or under `ulimit -v`. */
export function loadSkimmer(host: Host): Exports | undefined {
  if (isAddressSpaceLimited()) return undefined;
  try {
    return new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(compiled.base64, 'base64')), { host }).exports;
  } catch {
    return undefined;
  }
}
