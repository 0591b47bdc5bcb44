"""The passes that remove noise of unit variance: by a learned mixture, then by groups."""
