title: Lossless
description: A time-first, verbatim memory. These tables derive from the day logs, and can be rebuilt.
databases:
  memory:
    description: >-
      Try recall() in SQL: select value->>'text' from json_each(recall('budget last week'))
    tables:
      records:
        description: Every line, verbatim.
        sort_desc: id
        facets: [type, role]
        columns:
          id: The day and line number in the log. Stable, so it serves as a citation.
          ts: When it was said, in UTC. local_time(ts) gives your own zone.
          actor: Who said it.
          role: user, assistant or system.
          type: text is speech; action is tool traffic and documents; meta is all else.
          session: The conversation.
          model: The model that said it, where known.
          text: What was said.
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
          until: When the next one began.
      actions: {hidden: true}
      activity: {hidden: true}
      exact_lines: {hidden: true}
      files: {hidden: true}
      projects: {hidden: true}
      session_facts: {hidden: true}
      speakers: {hidden: true}
      touched: {hidden: true}
      turns: {hidden: true}
      words_action: {hidden: true}
      words_meta: {hidden: true}
      words_text: {hidden: true}
    queries:
      recall:
        title: Recall
        description: Ask with a time, some words, or both.
        sql: |-
          select value->>'id' as id, local_time(value->>'ts') as time, value->>'actor' as actor,
            value->>'text' as text, value->>'match' as match, value->>'in_range' as in_range
          from json_each(recall(:q))
      recall_by_project:
        title: Recall, joined with sessions
        description: Where the best 200 lines for a question were said.
        sql: |-
          select sessions.project, sessions.title, sessions.session, count(*) as lines
          from json_each(recall(:q, 200)) as hit
          join records on records.id = hit.value->>'id'
          join sessions on sessions.session = records.session
          group by sessions.session order by lines desc
      transcript:
        title: A day's transcript
        description: Give a day as you would say it, such as yesterday or 2026-07-21.
        sql: |-
          select value->>'id' as id, local_time(value->>'ts') as time,
            value->>'session' as session, value->>'actor' as actor, value->>'text' as text
          from json_each(recall(:day, 1000))
      activity_by_day:
        title: Activity by day
        description: Lines of speech on each local day of the past year.
        sql: |-
          select date(local_time(ts)) as day, sum(role = 'user') as yours, count(*) as lines
          from records where type = 'text' and ts >= time_start('the past year')
          group by 1 order by 1 desc
      activity_by_hour:
        title: Activity by hour
        description: When you talked in the past year, by local hour.
        sql: |-
          select strftime('%H', local_time(ts)) as hour, count(*) as lines
          from records where type = 'text' and role = 'user' and ts >= time_start('the past year')
          group by 1 order by 1
      sessions_by_project:
        title: Sessions by project
        sql: |-
          select project, source, count(*) as sessions, sum(speech) as lines,
            local_time(max(last_ts)) as latest
          from sessions group by project, source order by latest desc
      growth:
        title: Growth
        description: Records and bytes of text, by UTC month and in all.
        sql: |-
          select substr(day, 1, 7) as month, sum(records) as records, sum(bytes) as bytes,
            sum(sum(records)) over (order by substr(day, 1, 7)) as records_so_far,
            sum(sum(bytes)) over (order by substr(day, 1, 7)) as bytes_so_far
          from days group by 1 order by 1
      open_markers:
        title: Open markers
        sql: |-
          select id, priority, text, local_time(ts) as since from markers where not done
          order by instr('critical high normal parked', priority), ts desc
