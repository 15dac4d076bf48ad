# cc_embed.
