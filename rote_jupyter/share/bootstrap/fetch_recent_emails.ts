/**
 * @rote-frontmatter
 * ---
 * name: fetch-recent-emails
 * description: >-
 *   Fetch the sender, subject and opening of each Gmail message from the last hours or day.
 *   For unread emails alone, give label=UNREAD. Needs `adapter pull gmail`.
 * tags: [gmail, mail, inbox, messages, unread, google]
 * parameters:
 *   - {name: label, type: string, default: INBOX, description: "A label's id, such as INBOX, UNREAD or SENT"}
 *   - {name: hours, type: number, default: 24, description: "How far back to look"}
 *   - {name: max_results, type: integer, default: 100, description: "The most emails to fetch, up to 500"}
 * steps:
 *   listing:
 *     endpoint: adapter/gmail
 *     method: gmail.users.messages.list
 *     params:
 *       userId: me
 *       labelIds: [$label]
 *       q: "after:@hours{now - . * 3600 | floor}"
 *       maxResults: $max_results
 *   emails:
 *     endpoint: adapter/gmail
 *     method: gmail.users.messages.get
 *     depends_on: [listing]
 *     for_each: ".messages[]?"
 *     max_concurrency: 5
 *     params:
 *       userId: me
 *       id: "@item{.id}"
 *       format: metadata
 *       metadataHeaders: [From, Subject, Date]
 * metadata:
 *   flow_format: 1
 *   status: released
 *   execution_model: steps_with_presentation
 *   presentation: optional
 *   requires_endpoints: [adapter/gmail]
 * ---
 */
const { FlowOutput, loadPresentationContext } = await import("__ROTE_PRESENTATION_SDK__");

type Header = { name: string; value: string };

const context = await loadPresentationContext();
const emails = context.requireAvailable("emails").body ?? [];
const more = context.requireAvailable("listing").body?.nextPageToken ? ", and more: raise max_results" : "";
const summary = `Emails in ${context.params.label} from the last ${context.params.hours} h: ${emails.length}${more}`;

const out = new FlowOutput();
out.human(summary);
for (const email of emails) {
  const headers: Header[] = email.payload?.headers ?? [];
  const header = (name: string) => headers.find((one) => one.name.toLowerCase() === name)?.value ?? "";
  out.human(`\n${header("subject") || "(no subject)"}\n  ${header("from")}, ${header("date")}\n  ${email.snippet ?? ""}`);
}
out.summary(summary);
out.result({ emails });
