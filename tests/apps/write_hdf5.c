/* Each rank writes a letter to one dataset through parallel HDF5. */
#include <hdf5.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, ranks;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    hsize_t size = ranks, start = rank, one = 1;
    char letter = (char)('a' + rank);

    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    hid_t file = H5Fcreate("data", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t whole = H5Screate_simple(1, &size, NULL), part = H5Screate_simple(1, &one, NULL);
    hid_t set =
        H5Dcreate2(file, "ranks", H5T_NATIVE_CHAR, whole, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    H5Sselect_hyperslab(whole, H5S_SELECT_SET, &start, NULL, &one, NULL);
    usleep(100000); /* so that the write has to detach by itself */
    herr_t status = H5Dwrite(set, H5T_NATIVE_CHAR, part, whole, H5P_DEFAULT, &letter);
    H5Dclose(set);
    H5Fclose(file);
    MPI_Finalize();
    return status < 0;
}
