! This module defines the list that a search fills, whose arrays point at the library's outputs.
module abut_lists
  use abut_c
  use abut_arguments, only: non_null
  implicit none
  private
  public :: abut_list, prepare_list, associate_arrays

  ! A list holds the outputs of a search until the next search into it. Arrays that were not
  ! asked for are not associated.
  type :: abut_list
    type(c_ptr) :: handle = c_null_ptr
    integer(c_int64_t) :: count = 0
    integer(c_int32_t), pointer, contiguous :: i(:) => null(), j(:) => null()
    ! The neighbours of p are j(offsets(p) : offsets(p + 1) - 1).
    integer(c_int64_t), pointer, contiguous :: offsets(:) => null()
    integer(c_int32_t), pointer, contiguous :: counts(:) => null()
    integer(c_int32_t), pointer, contiguous :: shift(:, :) => null()
    real(c_double), pointer, contiguous :: vector(:, :) => null()
    real(c_double), pointer, contiguous :: distance(:) => null(), overlap(:) => null()
    logical(c_bool), pointer, contiguous :: touching(:) => null()
    real(c_float), pointer, contiguous :: vector32(:, :) => null()
    real(c_float), pointer, contiguous :: distance32(:) => null(), overlap32(:) => null()
    integer(c_int8_t), pointer, contiguous :: tag(:) => null()
    ! In a padded list the neighbours of p are rows(:lengths(p), p), or if it is column-major,
    ! rows(p, :lengths(p)). j and the other fields have an element for each of `rows`.
    integer(c_int32_t), pointer, contiguous :: rows(:, :) => null(), lengths(:) => null()
    ! In the pairs or the CSR of a batch, system s has the entries from system_offsets(s) to
    ! system_offsets(s + 1) - 1.
    integer(c_int64_t), pointer, contiguous :: system_offsets(:) => null()
    type(abut_result_options), private :: options
  contains
    procedure :: destroy => destroy_list
  end type

contains

  ! Empties the list, and gives it a result with these options, unless it has one already.
  integer(c_int32_t) function prepare_list(list, grid, options, error) result(status)
    type(abut_list), intent(inout) :: list
    type(c_ptr), intent(in) :: grid
    type(abut_result_options), intent(in) :: options
    type(abut_error), intent(inout) :: error

    if (any(transfer(options, [0]) /= transfer(list%options, [0]))) call list%destroy()
    call associate_arrays(list, abut_pairs())
    list%options = options
    status = ABUT_OK
    if (.not. c_associated(list%handle)) status = abut_result_create(grid, options, list%handle, error)
  end function

  subroutine destroy_list(list)
    class(abut_list), intent(inout) :: list

    call abut_result_destroy(list%handle)
    list%handle = c_null_ptr
    call associate_arrays(list, abut_pairs())
  end subroutine

  ! Points the list's arrays at the outputs in `found`.
  subroutine associate_arrays(list, found)
    class(abut_list), intent(inout) :: list
    type(abut_pairs), intent(in) :: found
    integer(c_int64_t) :: m, width

    list%count = found%count
    width = list%options%width
    m = merge(width * found%rows, found%count, width > 0)
    nullify (list%rows, list%lengths, list%vector32, list%distance32, list%overlap32, list%tag)
    nullify (list%i, list%j, list%offsets, list%counts, list%system_offsets)
    nullify (list%shift, list%vector, list%distance, list%overlap, list%touching)
    if (.not. c_associated(found%summary)) return
    associate (layout => list%options%layout)
      if (layout == ABUT_LAYOUT_PAIRS) call c_f_pointer(non_null(found%i), list%i, [m])
      if (layout /= ABUT_LAYOUT_COUNTS) call c_f_pointer(non_null(found%j), list%j, [m])
      if (layout == ABUT_LAYOUT_CSR) call c_f_pointer(found%offsets, list%offsets, [found%rows + 1])
    end associate
    if (width > 0) then
      call c_f_pointer(non_null(found%lengths), list%lengths, [found%rows])
      call c_f_pointer(non_null(found%j), list%rows, merge([found%rows, width], [width, found%rows], &
                       iand(list%options%flags, ABUT_LIST_COLUMN_MAJOR) /= 0))
    end if
    if (has(ABUT_FIELD_COUNTS + ABUT_FIELD_INVOLVED)) &
      call c_f_pointer(non_null(found%counts), list%counts, [found%rows])
    if (has(ABUT_FIELD_SHIFT)) &
      call c_f_pointer(non_null(found%shift), list%shift, [3_c_int64_t, m])
    if (has(ABUT_FIELD_VECTOR)) &
      call c_f_pointer(non_null(found%vector), list%vector, [3_c_int64_t, m])
    if (has(ABUT_FIELD_DISTANCE)) call c_f_pointer(non_null(found%distance), list%distance, [m])
    if (has(ABUT_FIELD_OVERLAP)) call c_f_pointer(non_null(found%overlap), list%overlap, [m])
    if (has(ABUT_FIELD_TOUCHING)) call c_f_pointer(non_null(found%touching), list%touching, [m])
    if (has(ABUT_FIELD_VECTOR32)) &
      call c_f_pointer(non_null(found%vector32), list%vector32, [3_c_int64_t, m])
    if (has(ABUT_FIELD_DISTANCE32)) &
      call c_f_pointer(non_null(found%distance32), list%distance32, [m])
    if (has(ABUT_FIELD_OVERLAP32)) call c_f_pointer(non_null(found%overlap32), list%overlap32, [m])
    if (has(ABUT_FIELD_TAG)) call c_f_pointer(non_null(found%tag), list%tag, [m])

  contains

    logical function has(field)
      integer(c_int32_t), intent(in) :: field
      has = iand(list%options%fields, field) /= 0
    end function
  end subroutine
end module
