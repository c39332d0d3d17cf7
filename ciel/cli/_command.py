"""What every command checks of its command line."""

from collections import Counter

import click


class Command(click.Command):
    """Refuses a second value for an option that takes one, which click would silently put in place of the first."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, click.Option) and not (option.multiple or option.is_flag):
                raise click.UsageError(f"{option.opts[-1]} is given {times} times, and takes one value", ctx)
        return super().parse_args(ctx, args)
