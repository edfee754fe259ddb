/**
 * @rote-frontmatter
 * ---
 * name: check-calendar-meetings
 * description: >-
 *   List the meetings on a Google Calendar between two times, earliest first.
 *   Needs `adapter pull calendar`.
 * tags: [calendar, events, schedule, agenda, appointments, today, week, google]
 * parameters:
 *   - {name: start_date, type: string, required: true, description: "Such as 2027-01-04T00:00:00Z"}
 *   - {name: end_date, type: string, required: true, description: "Such as 2027-01-11T00:00:00Z"}
 *   - {name: calendar_id, type: string, default: primary, description: "A calendar's id, or primary"}
 *   - {name: max_results, type: integer, default: 100, description: "The most meetings to list, up to 2500"}
 * steps:
 *   meetings:
 *     endpoint: adapter/calendar
 *     method: calendar.events.list
 *     params:
 *       calendarId: $calendar_id
 *       timeMin: $start_date
 *       timeMax: $end_date
 *       maxResults: $max_results
 *       singleEvents: true
 *       orderBy: startTime
 * metadata:
 *   flow_format: 1
 *   status: released
 *   execution_model: steps_with_presentation
 *   presentation: optional
 *   requires_endpoints: [adapter/calendar]
 * ---
 */
const { FlowOutput, loadPresentationContext } = await import("__ROTE_PRESENTATION_SDK__");

const context = await loadPresentationContext();
const meetings = context.requireAvailable("meetings").body;
const items = meetings.items ?? [];
const more = meetings.nextPageToken ? ", and more: raise max_results" : "";
const summary = `Meetings on ${context.params.calendar_id}: ${items.length}${more}`;

const out = new FlowOutput();
out.human(summary);
for (const { start, summary: title } of items) {
  out.human(`${(start?.dateTime ?? start?.date ?? "").padEnd(25)}  ${title ?? "(no title)"}`);
}
out.summary(summary);
out.result({ meetings });
