title: Lossless
description: A time-first, verbatim memory. These tables derive from the day logs, and can be rebuilt.
databases:
  memory:
    description: >-
      Try recall() in SQL: select value->>'text' from json_each(recall('budget last week'))
    tables:
      records:
        description: Every line, verbatim.
        sort_desc: ts
        facets: [type, role]
        columns:
          id: The day and line number in the log. Stable, so it serves as a citation.
          ts: When it was said, in UTC. local_time(ts) gives your own zone.
          actor: Who said it.
          role: user, assistant or system.
          type: text is speech; action is tool traffic and documents; meta is all else.
          session: The conversation.
          model: The model that said it, where known.
          withdrawn: 1 if it was rewound, regenerated, swiped away or edited.
          text: What was said.
      calls:
        description: Each call of a tool. What its source does not state is null.
        sort_desc: ts
        facets: [tool, failed]
        columns:
          id: The call's record.
          command: What it ran in a shell.
          result_id: The record of its result. An empty result has none.
      call_files:
        description: The files that calls read, edited or wrote, whether or not they failed.
        sort_desc: id
        facets: [action]
        columns:
          id: The call.
      commits:
        description: The commits that commands made. The hash is empty if no output showed it.
        sort_desc: ts
        columns:
          id: The call that made it or, where that is not known, the output.
      prompts:
        description: What the person asked for, typed or as a plan or a command, and did not withdraw.
      usage:
        description: Tokens by conversation, UTC day and model. Each reply is counted once.
        sort_desc: day
        facets: [model]
        columns:
          input: Without those that were read from a cache or written to it.
          output: With those spent on thinking.
      sessions:
        description: One row for each conversation.
        sort_desc: last_ts
        facets: [source, project]
        columns:
          source: The assistant or format that it came from.
          project: The repository, or else the folder, that the assistant was working in.
          folder: Where the session began, which may be a subfolder or a worktree.
          records: Records of every type.
          speech: Records of type text.
      days:
        description: One row for each day file. Days are UTC.
        sort_desc: day
        columns:
          records: Records of every type.
          speech: Records of type text.
          bytes: Bytes of text.
      markers:
        description: The LLL. Change it at /-/lll, or with lossless lll.
        sort_desc: ts
        facets: [priority, done]
        columns:
          ts: When the topic began.
          until: When the next marker for its project was added.
          project: Whose model is told of it. Null is all, and empty the chats in no project.
      mentions:
        description: The times that lines of speech speak of, as seen from when each was said.
        sort_desc: start
        columns:
          id: The line.
          start: In UTC, like ts.
          end: Exclusive.
      actions: {hidden: true}
      activity: {hidden: true}
      commands: {hidden: true}
      companions: {hidden: true}
      originals: {hidden: true}
      pins: {hidden: true}
      exact_lines: {hidden: true}
      exchanges: {hidden: true}
      faults: {hidden: true}
      files: {hidden: true}
      mentions_state: {hidden: true}
      no_content: {hidden: true}
      plans: {hidden: true}
      projects: {hidden: true}
      results: {hidden: true}
      secrets: {hidden: true}
      session_facts: {hidden: true}
      speakers: {hidden: true}
      stretches: {hidden: true}
      superseded: {hidden: true}
      touched: {hidden: true}
      passages: {hidden: true}
      turns: {hidden: true}
      words_action: {hidden: true}
      words_meta: {hidden: true}
      words_passages: {hidden: true}
      words_text: {hidden: true}
    queries:
      recall:
        title: Recall
        description: Ask with a time, some words, or both. Without a limit, it gives 20 lines.
        hide_sql: true
        sql: |-
          select value->>'id' as id, local_time(value->>'ts') as time, value->>'actor' as actor,
            value->>'text' as text, value->>'match' as match, value->>'in_range' as in_range,
            value->>'about' as about, value->>'withdrawn' as withdrawn,
            key + 1 as line, recall_explain(:q, :limit)->>'total' as total,
            iif(key = 0, (select group_concat(value, ' ')
              from json_each(recall_explain(:q, :limit), '$.notes')), null) as notes
          from json_each(recall(:q, :limit))
      recall_by_project:
        title: Recall, joined with sessions
        description: Which conversations hold the words, among the best 1,000 lines. in_range counts those said in the time asked for.
        hide_sql: true
        sql: |-
          select sessions.project, coalesce(hit.value->>'error', sessions.title) as title,
            sessions.session, count(*) as lines, sum(hit.value->>'in_range') as in_range,
            iif(min(hit.key) = 0, (select group_concat(value, ' ') from json_each(
              recall_explain(:q, 1000, '{"semantic": "off"}'), '$.notes')), null) as notes
          from json_each(recall(:q, 1000, '{"semantic": "off"}')) as hit
          left join sessions on sessions.session = hit.value->>'session'
          where coalesce(hit.value->>'match', 'exact') = 'exact'
            or recall_explain(:q, 0, '{"semantic": "off"}')->>'terms' = '[]'
          group by sessions.session order by in_range desc, lines desc, min(hit.key)
      transcript:
        title: A day's transcript
        description: >-
          Give a day as you would say it, such as yesterday or 2026-07-21. A page holds 1,000 lines.
          If the total is higher, set skip to 1000 for the next.
        hide_sql: true
        sql: |-
          select * from (
            select id, local_time(ts) as time, session, actor, text, withdrawn,
              row_number() over (order by ts, id) as line, count(*) over () as total
            from records
            where type = 'text' and ts >= time_start(:day) and ts < time_end(:day)
              -- An id starts with its day, so this spares a scan.
              and id >= strftime('%s', time_start(:day)) / 86400 << 24
              and id < (strftime('%s', time_end(:day)) / 86400 + 1) << 24
          ) where line > cast(:skip as integer)
          union all
          select null, null, null, null, 'That is not a day. Try yesterday, or 2026-07-21.', null, null, null
          where :day != '' and time_start(:day) is null
      activity_by_day:
        title: Activity by day
        description: Lines of speech on each local day of the past year.
        hide_sql: true
        sql: |-
          select date(local_time(ts)) as day, sum(role = 'user') as yours, count(*) as lines
          from records where type = 'text' and ts >= time_start('the past year')
          group by 1 order by 1 desc
      activity_by_hour:
        title: Activity by hour
        description: When you talked in the past year, by local hour.
        hide_sql: true
        sql: |-
          select strftime('%H', local_time(ts)) as hour, count(*) as lines
          from records where type = 'text' and role = 'user' and ts >= time_start('the past year')
          group by 1 order by 1
      sessions_by_project:
        title: Sessions by project
        hide_sql: true
        sql: |-
          select project, source, count(*) as sessions, sum(speech) as lines,
            local_time(max(last_ts)) as latest
          from sessions group by project, source order by latest desc
      most_edited_files:
        title: Most edited files
        description: Edits and writes that did not fail.
        hide_sql: true
        sql: |-
          select path, count(*) as changes, count(distinct session) as sessions,
            local_time(max(ts)) as latest, max(id) as id
          from call_files join calls using (id)
          where action != 'read' and failed is not 1
          group by path order by changes desc, latest desc limit 100
      most_failed_commands:
        title: Most failed commands
        hide_sql: true
        sql: |-
          select command, sum(failed) as failures, count(*) as runs,
            local_time(max(iif(failed, ts, null))) as latest, max(iif(failed, id, null)) as id
          from calls where command is not null
          group by command having failures order by failures desc, latest desc limit 100
      tokens_by_project_and_day:
        title: Tokens by project and day
        description: Days are UTC.
        hide_sql: true
        sql: |-
          select day, project, sum(input) as input, sum(output) as output,
            sum(cache_read) as cache_read, sum(cache_write) as cache_write
          from usage left join sessions using (session)
          group by day, project order by day desc, output desc
      growth:
        title: Growth
        description: Records and bytes of text, by UTC month and in all.
        hide_sql: true
        sql: |-
          select substr(day, 1, 7) as month, sum(records) as records, sum(bytes) as bytes,
            sum(sum(records)) over (order by substr(day, 1, 7)) as records_so_far,
            sum(sum(bytes)) over (order by substr(day, 1, 7)) as bytes_so_far
          from days group by 1 order by 1
      open_markers:
        title: Open markers
        hide_sql: true
        sql: |-
          select id, priority, text, local_time(ts) as since from markers where not done
          order by instr('critical high normal parked', priority), ts desc
