"""Ways in which a bank fills without anybody writing notes for it."""
