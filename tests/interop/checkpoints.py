"""The settings of well-known checkpoints' image processors, so that none needs a download."""

IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
CROP = {"crop_size": {"height": 224, "width": 224}}
CHECKPOINTS = {
    "google/vit-base-patch16-224": ("ViT", {"size": 224}),
    "facebook/dinov2-small": ("Bit", {"size": {"shortest_edge": 256}, **CROP, **IMAGENET}),
    "microsoft/resnet-50": ("ConvNext", {"size": 224, "crop_pct": 0.875, **IMAGENET}),
    "openai/clip-vit-base-patch32": ("CLIP", {"size": 224, **CROP}),
    "google/siglip-base-patch16-224": ("Siglip", {}),
    "facebook/detr-resnet-50": ("Detr", {"size": {"shortest_edge": 800, "longest_edge": 1333}}),
    "facebook/deit-base-distilled-patch16-224": ("DeiT", {"size": 256, **CROP, **IMAGENET}),
    "Salesforce/blip-image-captioning-base": ("Blip", {"size": 384}),
}


def processor_of(transformers, checkpoint):
    kind, settings = CHECKPOINTS[checkpoint]
    return getattr(transformers, f"{kind}ImageProcessorPil")(**settings)
