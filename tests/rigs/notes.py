"""A small bank, with talk that plainly matches each note and talk that matches none."""

MIGRATIONS = "pitfalls/migrations.md"
INVOICES = "decisions/invoices.md"
CERTIFICATE = "ops/certificate.md"

NOTES = {
    MIGRATIONS: (
        "# Alembic migrations hang waiting for a lock on the jobs table\n\n"
        "The Celery worker holds a transaction open on the jobs table, so an Alembic migration"
        " hangs waiting for the lock. Stop the worker before migrating.\n"
    ),
    INVOICES: (
        "# Invoice totals are rounded per line, in integer cents\n\n"
        "VAT on invoices is rounded per line and stored in integer cents, because floats made"
        " invoice totals differ from Stripe's by a cent.\n"
    ),
    CERTIFICATE: (
        "# Renewing the wildcard TLS certificate with certbot\n\n"
        "Certbot renews the wildcard TLS certificate through a DNS challenge. Reload nginx"
        " afterwards, or it goes on serving the expired certificate.\n"
    ),
    "style/icons.md": "# Toolbar icons\n\nToolbar icons are outlined SVGs on a 24 pixel grid.\n",
    "team/standup.md": "# Stand-up\n\nThe stand-up moved to half past nine on Tuesdays.\n",
}

ABOUT = {
    MIGRATIONS: "My Alembic migration hangs waiting for a lock on the jobs table. Is it Celery?",
    INVOICES: "Why do invoice totals differ from Stripe's by a cent? Is VAT rounded per line?",
    CERTIFICATE: "Certbot renewed the wildcard TLS certificate, but nginx serves the expired one.",
}

UNRELATED = "What is a good name for a ginger kitten that likes sleeping in the sun?"
