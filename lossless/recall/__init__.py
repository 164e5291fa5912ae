"""From a question to its lines.

parse     text -> Query               All that depends on language
ranges    Query, filters -> Scope     Where to look
search    Query, Scope -> candidates  By words, meaning, and what stands around a match
rank      candidates -> scores        One table of weights, and one sort key
answer    searches -> Result          Which searches are run, the page and its notes
"""
