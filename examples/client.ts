// A client for `grasp --json`. Run it with Node.js 26 as: node client.ts [PATH_TO_GRASP]

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

interface Reply {
  stdout: string;
  stderr: string;
  exit_code: number;
  cwd: string;
  truncated: boolean;
  errors: { kind: string; path?: string }[];
}

/** One lasting session. */
class Grasp implements Disposable {
  private readonly child;
  private readonly replies: AsyncIterator<string, undefined>;

  constructor(program: string, options: string[]) {
    this.child = spawn(program, ["--json", ...options], { stdio: ["pipe", "pipe", "inherit"] });
    this.replies = createInterface({ input: this.child.stdout })[Symbol.asyncIterator]();
  }

  /** Runs a script. Replies come in the order of the calls. */
  async call(command: string, fields: { stdin?: string; timeout_ms?: number } = {}): Promise<Reply> {
    this.child.stdin.write(JSON.stringify({ command, ...fields }) + "\n");
    const line = await this.replies.next();
    if (line.done) throw new Error("grasp has ended");
    const reply = JSON.parse(line.value) as Reply | { error: string };
    if ("error" in reply) throw new Error(reply.error);
    return reply;
  }

  [Symbol.dispose](): void {
    this.child.stdin.end();
  }
}

using grasp = new Grasp(process.argv[2] ?? "grasp", ["--no-config", "-m", "/work:memfs"]);
await grasp.call("sort > names", { stdin: "pear\napple\n" });
process.stdout.write((await grasp.call("head -n 1 names")).stdout);
console.log((await grasp.call("cat nope")).errors[0]?.kind);
