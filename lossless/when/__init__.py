"""Finding the time phrase in a question. Pure: `now` is an argument, and nothing is read.

text      normalises the question, remembering where each character came from
en, ja…   vocabularies: patterns that turn words into a Moment
builders  make Moments, and `language` says what a vocabulary consists of
grammar   joins neighbouring Moments into phrases, spans and open ends
calendar  turns Moments into instants
reading   chooses among the phrases, and says what was doubtful
"""
