from wiry_detector.methods.base.engine import DefaultHeights
from wiry_detector.methods.base.shape_cache import MAX_SHAPES, ShapeCache

DEFAULT = DefaultHeights(24, 900)


def n_made(*searches):
    """In two rounds through them."""
    cache = ShapeCache()
    return len({cache.get(shape, heights, object) for shape, heights in searches * 2})


def test_cameras_of_different_sizes_keep_their_buffers():
    shapes = [(480, 640), (720, 1280), (1080, 1920), (2160, 3840)]
    assert n_made(*((shape, DEFAULT) for shape in shapes)) == 4
    assert n_made((shapes[0], DEFAULT), (shapes[0], tuple(DEFAULT))) == 2


def test_many_shapes_or_large_searches_are_not_all_kept():
    assert n_made(*(((9, 9 + n), DEFAULT) for n in range(MAX_SHAPES + 1))) == 2 * (MAX_SHAPES + 1)
    assert n_made(((3000, 4000), DEFAULT), ((4000, 3000), DEFAULT)) == 4
    assert n_made(((480, 640), (16, 900)), ((640, 480), (16, 900))) == 4
    assert n_made(((6000, 8000), DEFAULT)) == 1
