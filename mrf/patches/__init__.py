"""The continuous-tone model: a field whose cliques are overlapping patches."""
