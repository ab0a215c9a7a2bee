"""The picture of the workloads' ratios."""

from matplotlib import ticker
from matplotlib.figure import Figure

from .rows import mean_ratio

WIN, LOSS, MARK = "#2a78b5", "#d1495b", "#222222"
TICKS = [0.25, 0.5, 1, 2, 4, 8, 16, 32, 64, 128]


def _draw_group(axes, group, outcomes, threaded_ratios):
    ratios = [outcome.ratio() for outcome in outcomes]
    names = [outcome.problem.name for outcome in outcomes]
    colours = [WIN if ratio > 1 else LOSS for ratio in ratios]
    axes.barh(names, [ratio - 1 for ratio in ratios], left=1, height=0.7, color=colours)
    threaded = [threaded_ratios.get(name, float("nan")) for name in names]
    axes.plot(threaded, names, "o", color=MARK, markersize=3)
    for row, ratio in enumerate(ratios):
        axes.text(1.01, row, f"{ratio:.2f}x", transform=axes.get_yaxis_transform(), va="center", fontsize=8)
    axes.axvline(1, color=MARK, linewidth=0.8)
    axes.set_title(f"{group}: {mean_ratio(outcomes):.2f}x", loc="left", fontsize=10, fontweight="bold")
    axes.set(xscale="log", ylim=(len(names) - 0.4, -0.6), axisbelow=True)
    axes.xaxis.set(major_locator=ticker.FixedLocator(TICKS), major_formatter="{x:g}x")
    axes.minorticks_off()
    axes.tick_params(labelsize=8, length=0, labelbottom=True)
    axes.grid(axis="x", color="#dddddd")
    axes.spines[:].set_visible(False)


def draw(path, one_thread, all_threads, cpu):
    """Two columns: the first group, and the others."""
    groups = {}
    for outcome in one_thread:
        if outcome.ratio():
            groups.setdefault(outcome.problem.group, []).append(outcome)
    threaded_ratios = {outcome.problem.name: outcome.ratio() for outcome in all_threads if outcome.ratio()}
    first, *others = groups
    figure = Figure(figsize=(12, 8), layout="constrained")
    figure.get_layout_engine().set(wspace=0.06)
    mosaic = [[first, group] for group in others]
    panels = figure.subplot_mosaic(mosaic, sharex=True, height_ratios=[len(groups[group]) for group in others])
    for group, outcomes in groups.items():
        _draw_group(panels[group], group, outcomes, threaded_ratios)
    ratios = [*threaded_ratios.values(), *(outcome.ratio() or 1 for outcome in one_thread), 1]
    panels[first].set_xlim(min(ratios) / 1.2, max(ratios) * 1.2)
    figure.suptitle(f"Speed over the fastest rival of each row on {cpu} (bars: one thread; dots: all threads)")
    figure.savefig(path, dpi=110)
