"""A valid call of every public entry, with every argument given by name."""

# ruff: noqa: C408  (keyword arguments read best as such)
from functools import partial

import numpy as np

import jitresample as jr
from jitresample.interop import onnx, opencv, pillow, scipy

SRC, DST = jr.MemoryDesc((2, 3, 4, 5)), jr.MemoryDesc((2, 3, 6, 7))
BIAS = jr.MemoryDesc((1, 3, 1, 1))
#: What arrays are full of, and still must be after a refusal.
MARK = 7


def array(*shape, dtype=np.float32):
    return np.full(shape, MARK, dtype)


def _calls_on(desc, **arrays):
    """The entries of one descriptor. `arrays` are the arguments of `execute`."""
    name = type(desc).__name__
    texts = {f"{name}.{each}": (getattr(desc, each), {"isa": "generic"}) for each in ("explain", "llvm_ir", "assembly")}
    return texts | {
        f"{name}.create": (desc.create, {"isa": "generic", "threads": 2}),
        f"{name}.execute": (lambda **given: desc.create().execute(*given.values()), arrays),
    }


def core_entries():
    src, dst, grid, matrix = array(*SRC.shape), array(*DST.shape), array(2, 6, 7, 2), np.eye(3)
    operands, post_ops = [array(*BIAS.shape)], [jr.Binary("add", BIAS)]
    pair = {"src": SRC, "dst": DST, "algorithm": "cubic", "post_ops": post_ops}
    rule = dict(
        coordinates="half_pixel",
        rounding="floor",
        antialias=True,
        cubic_a=-0.5,
        edge="clamp",
        roi=[(0, 3), (1, 4)],
    )
    one_call = dict(x=src, algorithm="linear", layout="nchw", out=dst, out_dtype="f32", out_layout="nchw", threads=2)
    one_call |= dict(post_ops=post_ops, operands=operands)
    padding, border = dict(padding="border", align_corners=True), dict(border="constant", fill=[1, 2, 3])
    resize, eltwise = jr.ResamplingDesc(SRC, DST), jr.EltwiseDesc(SRC, "tanh")
    activation = dict(algorithm="clip", alpha=-1, beta=1)
    cropping = dict(image=array(4, 5, 3, dtype="u1"), size=(6, 7), algorithm="linear")
    return {
        "MemoryDesc": (jr.MemoryDesc, dict(dims=(1, 2, 3), dtype="u8", layout="nspc", strides=(6, 2, 1))),
        "MemoryDesc.of": (jr.MemoryDesc.of, dict(array=src, layout="nchw")),
        "Sum": (jr.Sum, dict(scale=2, zero_point=1)),
        "Eltwise": (jr.Eltwise, activation),
        "Binary": (jr.Binary, dict(algorithm="add", operand=BIAS)),
        "Select": (jr.Select, dict(condition=BIAS, other=BIAS)),
        "ResamplingDesc": (jr.ResamplingDesc, pair | rule),
        "ResamplingDesc of classes": (jr.ResamplingDesc, dict(src=SRC, factors=2, reduce="argmax", threshold=None)),
        "ResamplingDesc by factors": (jr.ResamplingDesc, dict(src=SRC, factors=(2, 0.5))),
        "ResamplingBackwardDesc": (jr.ResamplingBackwardDesc, dict(forward=resize)),
        "EltwiseDesc": (jr.EltwiseDesc, dict(data=SRC) | activation),
        "EltwiseBackwardDesc": (jr.EltwiseBackwardDesc, dict(forward=eltwise, use_dst=True)),
        "GridSampleDesc": (jr.GridSampleDesc, pair | padding),
        "RemapDesc": (jr.RemapDesc, pair | border),
        "WarpDesc": (jr.WarpDesc, pair | border),
        "SamplingBackwardDesc": (jr.SamplingBackwardDesc, dict(forward=jr.RemapDesc(SRC, DST))),
        **_calls_on(jr.ResamplingDesc(**pair), src=src, dst=dst, operand=operands[0]),
        **_calls_on(resize.backward(), diff_dst=dst, diff_src=src),
        **_calls_on(eltwise, src=src, dst=src.copy()),
        **_calls_on(eltwise.backward(), diff_dst=src, data=src.copy(), diff_src=src.copy()),
        **_calls_on(jr.GridSampleDesc(SRC, DST), src=src, grid=grid, dst=dst),
        **_calls_on(jr.RemapDesc(SRC, DST), src=src, map_xy=grid, dst=dst),
        **_calls_on(jr.WarpDesc(SRC, DST), src=src, matrix=matrix, dst=dst),
        **_calls_on(
            jr.RemapDesc(SRC, DST).backward(),
            diff_dst=dst,
            src=src,
            grid=grid,
            diff_src=src.copy(),
            diff_grid=grid.copy(),
        ),
        "reorder": (jr.reorder, dict(array=src, src_desc=SRC, dst_desc=SRC, threads=2)),
        "resize": (jr.resize, one_call | rule | dict(size=(6, 7))),
        "resize to classes": (jr.resize, dict(x=src, size=(6, 7), layout="nchw", reduce="argmax", order="K")),
        "resize to masks": (jr.resize, dict(x=src, size=(6, 7), layout="nchw", threshold=0.5)),
        "resize by factors": (jr.resize, dict(x=src, factors=(2, 0.5), layout="nchw")),
        "grid_sample": (jr.grid_sample, one_call | padding | dict(grid=grid)),
        "remap": (jr.remap, one_call | border | dict(map_xy=grid)),
        "warp": (jr.warp, one_call | border | dict(matrix=matrix, size=(6, 7))),
        "preprocess": (
            jr.preprocess,
            dict(
                images=[array(4, 5, 3, dtype="u1"), array(9, 4, dtype="u1")],
                size=(6, 7),
                algorithm="cubic",
                antialias=True,
                fit="letterbox",
                boxes=[(0, 1, 3, 3), None],
                flips=[True, False],
                scale=[1, 2, 3],
                mean=[1, 2, 3],
                std=[1, 2, 3],
                reverse_channels=True,
                fill=[1, 2, 3],
                out_dtype="f32",
                out_layout="nchw",
                out=dst,
                threads=2,
            ),
        ),
        "preprocess by a recipe": (
            partial(jr.preprocess, [array(4, 5, 4, dtype="u1")], 6, fit="crop"),
            dict(short_side=7, match="opencv", mode="RGB", background=[1, 2, 3], upright=True, patches=3),
        ),
        "crops": (jr.crops, cropping | dict(boxes=np.array([[0.5, 1, 2, 2], [-1, 1, 3, 3]]), fill=[1, 2, 3], out=dst)),
        "crops by matrices": (jr.crops, cropping | dict(matrices=np.stack([matrix] * 2))),
        "Yuv": (jr.Yuv, dict(data=array(6, 4, dtype="u1"), format="i420", matrix="bt709", full_range=True)),
        "Yuv of planes": (jr.Yuv, dict(data=[array(4, 4, dtype="u1"), array(2, 2, 2, dtype="u1")])),
        "placement": (jr.placement, dict(image_size=(4, 5), size=(6, 7), fit="crop", short_side=8, match="pillow")),
        "set_num_threads": (jr.set_num_threads, dict(n=2)),
    }


def interop_entries():
    """Those that need no other library."""
    image, result = array(4, 5, 3, dtype="u1"), array(6, 7, 3, dtype="u1")
    x = array(*SRC.shape)
    attributes = dict(
        antialias=0,
        axes=[2, 3],
        cubic_coeff_a=-0.5,
        exclude_outside=1,
        extrapolation_value=0.0,
        mode="cubic",
        coordinate_transformation_mode="tf_crop_and_resize",
        keep_aspect_ratio_policy="stretch",
        nearest_mode="floor",
    )
    points = array(6, 7)
    sampling = dict(src=image, dst=result, borderMode=opencv.BORDER_CONSTANT, borderValue=(1, 2, 3))
    warp = sampling | dict(dsize=(7, 6), flags=opencv.INTER_LINEAR)
    return {
        "opencv.remap": (
            opencv.remap,
            sampling | dict(map1=points, map2=points, interpolation=opencv.INTER_LINEAR),
        ),
        "opencv.warpAffine": (opencv.warpAffine, warp | dict(M=np.eye(2, 3))),
        "opencv.warpPerspective": (opencv.warpPerspective, warp | dict(M=np.eye(3))),
        "onnx.grid_sample": (
            onnx.grid_sample,
            dict(X=x, grid=array(2, 6, 7, 2), align_corners=1, mode="cubic", padding_mode="border"),
        ),
        "opencv.resize": (
            opencv.resize,
            dict(src=image, dsize=(7, 6), dst=result, interpolation=opencv.INTER_CUBIC),
        ),
        "opencv.resize by factors": (opencv.resize, dict(src=image, dsize=None, fx=2, fy=0.5)),
        "pillow.resize": (
            pillow.resize,
            dict(image=image, size=(7, 6), resample=pillow.BILINEAR, box=(0, 1, 3, 4)),
        ),
        "pillow.resize with a gap": (pillow.resize, dict(image=image, size=(2, 1), reducing_gap=1.0)),
        "onnx.resize": (onnx.resize, dict(X=x, roi=[0, 0, 1, 1], sizes=[6, 7]) | attributes),
        "onnx.resize by factors": (onnx.resize, dict(X=x, scales=[1, 1, 2, 0.5])),
    }


def scipy_entries():
    """The front needs no SciPy. Its functions share their options, which only the first is given."""
    plane = dict(input=array(4, 5), order=1)
    options = dict(output=array(8, 10), order=3, mode="reflect", cval=2.0, prefilter=True, grid_mode=True)
    return {
        "scipy.zoom": (scipy.zoom, plane | options | dict(zoom=(2, 2))),
        "scipy.shift": (scipy.shift, plane | dict(shift=(0.5, 1))),
        "scipy.rotate": (scipy.rotate, plane | dict(angle=30.0, axes=(1, 0), reshape=True)),
        "scipy.affine_transform": (
            scipy.affine_transform,
            plane | dict(matrix=np.ones((2, 2)), offset=(0.5, 1), output_shape=(6, 7)),
        ),
        "scipy.map_coordinates": (scipy.map_coordinates, plane | dict(coordinates=np.ones((2, 6)))),
        "scipy.spline_filter": (scipy.spline_filter, plane | dict(order=3, output=None, mode="mirror")),
        "scipy.spline_filter1d": (scipy.spline_filter1d, plane | dict(order=3, axis=0, output=None)),
    }


def torch_entries(torch):
    from jitresample.interop.torch import grid_sample, interpolate

    x = torch.ones(SRC.shape)
    options = dict(input=x, mode="bilinear", align_corners=False, antialias=True)
    sampling = dict(input=x, grid=torch.ones(2, 6, 7, 2), mode="nearest", padding_mode="border", align_corners=True)
    return {
        "torch.grid_sample": (grid_sample, sampling),
        "torch.interpolate": (interpolate, options | dict(size=(6, 7))),
        "torch.interpolate by factors": (
            interpolate,
            options | dict(scale_factor=(2.0, 0.5), recompute_scale_factor=True),
        ),
    }


def dask_entries(dask_array):
    from jitresample.interop.dask import pyramid, resize, warp

    options = dict(
        x=dask_array.ones((8, 9, 3), chunks=4),
        algorithm="cubic",
        layout="hwc",
        chunks=3,
        out_dtype="f32",
        threads=1,
    )
    return {
        "dask.resize": (resize, options | dict(size=(6, 7), antialias=True, edge="clamp")),
        "dask.resize by factors": (resize, options | dict(factors=(2, 0.5))),
        "dask.warp": (warp, options | dict(matrix=np.eye(3), size=(6, 7), border="wrap", fill=(1, 2, 3))),
        "dask.pyramid": (
            pyramid,
            dict(x=options["x"], levels=2, algorithm="area", factors=(2, 3), axes=(0, 1), chunks=3, nodata=0),
        ),
    }


def transformers_entries(transformers):
    from jitresample.interop.transformers import image_processor

    settings = dict(images=[array(9, 8, 3, dtype="u1")], size={"height": 6, "width": 7}, resample=3, do_resize=True)
    settings |= dict(do_center_crop=True, crop_size=5, do_pad=True, pad_size=6, do_rescale=True, rescale_factor=0.5)
    settings |= dict(do_normalize=True, image_mean=[1, 2, 3], image_std=2, do_convert_rgb=True, default_to_square=True)
    settings |= dict(input_data_format="channels_last", return_tensors="np", device="cpu")
    processor = transformers.CLIPImageProcessorPil()
    return {
        "transformers.image_processor": (image_processor, dict(processor=processor)),
        "transformers.image_processor's call": (image_processor(processor), settings),
    }
