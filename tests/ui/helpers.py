"""Constants and helpers that several test modules share."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest
from PySide6.QtGui import QColor, qGray
from PySide6.QtTest import QTest

import gdviz
from gdviz.io.scene_format import read_archive
from tests.support import FIVE_POINTS

EXPECTED_POINTS = list(zip(*FIVE_POINTS, strict=True))
FIRST_RUN_COLOR = "#0072b2"
TIMES_CSV = "time,km\n14:15,3\n18:45,4\n23:30,5\n4:15,1\n9:00,2\n"


def record_frames(driver):
    """Return a list that receives (frame, is_provisional) for each displayed frame."""
    frames = []
    driver.playback.frame_ready.connect(
        lambda frame: frames.append(
            (frame, driver.workspace.scheduler.displayed_group.is_provisional)
        )
    )
    return frames


def approx_params_after(rate, epochs):
    return pytest.approx(gdviz.gradient_descent(*FIVE_POINTS, rate, epochs))


def assert_contour_bands_match(driver, loss):
    """Assert that each landscape color covers its own range of `loss`, darker where lower."""
    get_color, plot, losses = driver.grab_color_sampler(), driver.side_plot, defaultdict(list)
    for x_fraction, y_fraction in np.random.default_rng(0).uniform(0.03, 0.97, (1500, 2)):
        point = (
            np.interp(x_fraction, (0, 1), plot.x_range),
            np.interp(y_fraction, (0, 1), plot.y_range),
        )
        losses[get_color(plot, *point)].append(loss(np.array(point)))
    label_colors = {color for color in losses if QColor(color).lightness() > 246}
    bands = [color for color in losses.keys() - label_colors if len(losses[color]) > 25]
    bands.sort(key=lambda color: qGray(QColor(color).rgb()))
    assert len(bands) >= 4
    for lower, higher in pairwise(bands):
        assert np.quantile(losses[lower], 0.95) < np.quantile(losses[higher], 0.05)


def type_caption(driver, text):
    driver.click(driver.window.caption_bar.text_label)
    QTest.keyClicks(driver.window.caption_bar.editor, text)


def get_captions(driver):
    return [page.caption for page in driver.workspace.lesson.pages]


def get_thumbnail(driver, index):
    return driver.window.page_list.list_widget.item(index).icon().pixmap(192, 108).toImage()


def count_colors(image):
    return len({image.pixel(x, y) for x in range(image.width()) for y in range(image.height())})


def read_saved_file(path):
    return read_archive(path.read_bytes(), path.name)
