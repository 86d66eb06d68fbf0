"""Ops on files, pictures, strings, tables and functions, through which no gradient flows."""

from tensorrill.framework.gradient_registry import not_differentiable, undefined_gradient

not_differentiable(
    *"""DrawBoundingBoxes HSVToRGB SampleDistortedBoundingBox SampleDistortedBoundingBoxV2
    AudioSummaryV2 DecodeBase64 EncodeBase64 HashTable HashTableV2 HistogramSummary ImageSummary InitializeTable
    InitializeTableFromTextFile InitializeTableFromTextFileV2 InitializeTableV2 LookupTableFind LookupTableFindV2
    LookupTableInsertV2 LookupTableSize LookupTableSizeV2 MergeSummary MutableHashTableV2 ParseTensor ReduceJoin
    RegexReplace ScalarSummary SerializeTensor StringToHashBucket StringToHashBucketFast StringToHashBucketStrong
    TensorSummaryV2""".split()  # noqa: SIM905
)

undefined_gradient(
    *"""AdjustContrastv2 AdjustHue AdjustSaturation DrawBoundingBoxesV2
    AudioSpectrogram Bincount Case DecodeAndCropJpeg DecodeBmp DecodeCompressed DecodeGif DecodeImage DecodeJpeg
    DecodePng DecodeWav DisableCopyOnRead EmptyTensorList EncodeJpeg EncodeJpegVariableQuality EncodePng EncodeWav
    ExtractJpegShape If LookupTableExportV2 LookupTableImportV2 LookupTableRemoveV2 MatchingFiles MergeV2Checkpoints
    Mfcc ParseExample ParseExampleV2 ParseSequenceExample ParseSingleExample ParseSingleSequenceExample
    PartitionedCall ReadFile RegexFullMatch Restore RestoreSlice RestoreV2 Save SaveSlices SaveV2 ShardedFilename
    ShardedFilespec StatefulPartitionedCall StatelessCase StatelessIf StatelessWhile StaticRegexFullMatch
    StaticRegexReplace StringLength StringLower StringNGrams StringStrip StringUpper Substr TensorListConcatV2
    TensorListElementShape TensorListFromTensor TensorListGather TensorListGetItem TensorListLength TensorListPopBack
    TensorListPushBack TensorListReserve TensorListResize TensorListScatterIntoExistingList TensorListScatterV2
    TensorListSetItem TensorListStack ToBool While WriteFile""".split()  # noqa: SIM905
)
