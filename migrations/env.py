"""Runs on the connection, and in the transaction, that `trialbook migrate` hands over."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
