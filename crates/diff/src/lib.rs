//! Hunks, word highlights and lines followed through edits.
