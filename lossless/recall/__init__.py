"""From a question to its lines, in four steps. `pipeline` runs them.

interpret  question -> Plan         All that depends on language
retrieve   Plan -> Candidates       All that reads the index
rank       Candidates -> scores     The one place where order is decided
present    scores -> Result         The page, its counts and its notes
"""
