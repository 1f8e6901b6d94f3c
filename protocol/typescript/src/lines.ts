import type { Readable } from "node:stream";

/** Yields whole lines of any length, and reads no further ahead than a chunk. Leaving the loop closes the stream. */
export async function* linesOf(stream: Readable): AsyncGenerator<string> {
  let begun = "";
  for await (const chunk of stream.setEncoding("utf8")) {
    const ends = (chunk as string).split("\n");
    const rest = ends.pop();
    for (const end of ends) {
      yield begun + end;
      begun = "";
    }
    begun += rest;
  }
}
