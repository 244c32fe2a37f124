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

PNPM = "rules/pnpm.md"
LOCKFILE = "pitfalls/lockfile.md"
GENERATED = "rules/generated.md"
RELEASE = "rules/release.md"
BRITISH = "rules/british.md"

RULES = {
    PNPM: (
        "---\nkind: rule\ncommands: [npm install]\n---\n"
        "# Use pnpm, never npm install\n\nAlways add packages with pnpm. npm breaks the links.\n"
    ),
    LOCKFILE: (
        "---\nkind: pitfall\nerrors: [ERR_PNPM_OUTDATED_LOCKFILE]\n---\n"
        "# ERR_PNPM_OUTDATED_LOCKFILE\n\nNever delete the lockfile. Run the dedupe script first.\n"
    ),
    GENERATED: (
        "---\nkind: rule\npaths: [src/generated/client.ts]\n---\n"
        "# Never edit src/generated/client.ts\n\nThe generated client is overwritten by codegen.\n"
    ),
    RELEASE: (
        "---\nkind: rule\ncommands: [touch released]\nhold: true\n---\n"
        "# Before a release\n\nNever mark a release before the changelog is written.\n"
    ),
}
"""Notes for the moments inside a turn: a command, an error, an edit and a hold."""

ALWAYS = {BRITISH: "---\nalways: true\n---\n# Spelling\n\nWrite British English everywhere.\n"}
