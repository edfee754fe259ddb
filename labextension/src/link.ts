/** One notebook's line to rote in its kernel. */

import { ISessionContext } from "@jupyterlab/apputils";
import { Kernel } from "@jupyterlab/services";
import { Signal } from "@lumino/signaling";

import { Question, Reply } from "./views/host";

const TARGET = "rote";
const GONE = { error: "This output is from an earlier kernel. Run its cell again to explore it." };

/**
 * The kernel opens the comm when the extension loads. A page that comes later finds that comm by asking
 * for the open ones, so no code is ever run in a kernel that does not use rote.
 */
export class Link {
  private static links = new WeakMap<ISessionContext, Link>();
  readonly changed = new Signal<Link, void>(this);
  private comm: Kernel.IComm | null = null;
  private search: Promise<void>;
  private waiting = new Map<string, (reply: Reply) => void>();

  /** Every view of one notebook shares a link. */
  static of(session: ISessionContext): Link {
    if (!Link.links.has(session)) {
      Link.links.set(session, new Link(session));
    }
    return Link.links.get(session)!;
  }

  private constructor(private session: ISessionContext) {
    session.kernelChanged.connect(() => (this.search = this.watch()));
    session.statusChanged.connect((_, status) => {
      if (["restarting", "autorestarting", "dead"].includes(status)) {
        this.use(null);
      }
    });
    this.search = this.watch();
  }

  get connected(): boolean {
    return this.comm !== null && !this.comm.isDisposed;
  }

  async ask(question: Question): Promise<Reply> {
    if (!this.connected) {
      await this.session.ready; // just after a reload, outputs are drawn before the kernel is found
      await this.search;
    }
    if (!this.connected) {
      return GONE;
    }
    // Two browser tabs may share the comm, and each sees the other's replies.
    const serial = Math.random().toString(36);
    return new Promise((resolve) => {
      this.waiting.set(serial, resolve);
      this.comm!.send({ serial, question } as never);
    });
  }

  private async watch(): Promise<void> {
    this.use(null);
    const kernel = this.session.session?.kernel;
    if (!kernel?.handleComms) {
      return;
    }
    kernel.registerCommTarget(TARGET, (comm) => this.use(comm));
    // The request is cancelled if the kernel goes away first, and then there is nothing to find.
    const reply = await kernel.requestCommInfo({ target_name: TARGET }).catch(() => null);
    const id = reply?.content.status === "ok" && Object.keys(reply.content.comms).at(-1);
    if (id && !kernel.isDisposed && !kernel.hasComm(id)) {
      this.use(kernel.createComm(TARGET, id));
    }
  }

  private use(comm: Kernel.IComm | null): void {
    this.waiting.forEach((resolve) => resolve(GONE));
    this.waiting.clear();
    this.comm = comm;
    if (comm) {
      comm.onMsg = (message) => {
        const { serial, reply } = message.content.data as unknown as { serial: string; reply: Reply };
        this.waiting.get(serial)?.(reply);
        this.waiting.delete(serial);
      };
      comm.onClose = () => {
        if (this.comm === comm) {
          this.use(null);
        }
      };
    }
    this.changed.emit();
  }
}
