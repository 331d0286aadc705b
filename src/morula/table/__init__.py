"""From a user's table to blocks: column kinds and levels are learnt once, then applied to any later rows."""
